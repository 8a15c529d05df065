#include "serve/routes.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "views/gpus.h"
#include "views/inventory.h"
#include "views/nodes.h"
#include "views/status.h"

namespace gpumuster::serve {
namespace {

using net::IncomingRequest;
using net::Reply;
using views::Format;
using views::Picture;

Reply json(std::string body) { return {200, std::move(body), "application/json"}; }

Reply ready(const Picture& /*picture*/, const IncomingRequest& /*request*/) { return {200, "ok\n"}; }

Reply inventory(const Picture& picture, const IncomingRequest& request) {
  const auto isPretty = [](std::string_view parameter) { return cut(parameter, "=").first == "pretty"; };
  return json(views::renderInventory(akash::buildInventory(*picture.fleet, *picture.settings),
                                     std::ranges::any_of(split(request.query, "&"), isPretty)));
}

Reply home(const Picture& picture, const IncomingRequest& /*request*/) {
  return {200, views::renderStatus(picture, Format::Table) +
                   "\nAs JSON: /api/v1/status, /api/v1/nodes, /api/v1/gpus, /v1/inventory, POST /api/v1/fit\n"};
}

template <std::string (*Render)(const Picture&, Format)>
Reply view(const Picture& picture, const IncomingRequest& /*request*/) {
  return json(Render(picture, Format::Json));
}

struct Route {
  std::string_view path;
  Reply (*answer)(const Picture&, const IncomingRequest&);
  /// Its existing clients send no credentials, and use any method.
  bool open;
};

constexpr auto kRoutes = std::to_array<Route>({
    {"/readyz", ready, true},
    {"/metrics/ready", ready, true},
    {"/v1/inventory", inventory, true},
    {"/", home, false},
    {"/api/v1/status", view<views::renderStatus>, false},
    {"/api/v1/nodes", view<views::renderNodes>, false},
    {"/api/v1/gpus", view<views::renderGpus>, false},
});

bool namesLoopback(const std::string& authority) {
  const auto url = net::parseUrl(authority, "http");
  return url && net::isLoopback(url->address.host);
}

// Host and Origin keep a web page from using the operator's browser to reach loopback.
std::optional<Reply> refusal(const IncomingRequest& request, std::string_view method) {
  if (!request.fromLoopback) return Reply{403, "this route is served on loopback only; use kubectl port-forward\n"};
  if (!namesLoopback(request.host) || (!request.origin.empty() && !namesLoopback(request.origin))) {
    return Reply{403, "Host and Origin must name localhost or a loopback address\n"};
  }
  if ((request.method == "HEAD" ? "GET" : request.method) != method) return Reply{405, fmt::format("use {}\n", method)};
  return std::nullopt;
}

}  // namespace

Reply route(const IncomingRequest& request, const PictureSource& source, FitRoute& fit,
            FunctionRef<std::string()> metrics) {
  if (request.path == "/metrics") return {200, metrics(), "text/plain; version=0.0.4; charset=utf-8"};
  if (request.path == "/healthz" || request.path == "/metrics/health") return {200, "ok\n"};
  const auto* found = std::ranges::find(kRoutes, request.path, &Route::path);
  const bool isFit = request.path == "/api/v1/fit";
  if (found == kRoutes.end() && !isFit) return {404, "no such route\n"};
  if (auto refused = !isFit && found->open ? std::nullopt : refusal(request, isFit ? "POST" : "GET"))
    return std::move(*refused);
  const auto picture = source();
  if (!picture) return {503, picture.error().message + "\n"};
  if (isFit) return {.later = [&fit, now = *picture, request] { return fit.answer(now, request); }};
  return found->answer(*picture, request);
}

}  // namespace gpumuster::serve
