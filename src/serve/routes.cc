#include "serve/routes.h"

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/text.h"
#include "views/fleet_views.h"
#include "views/inventory.h"
#include "views/status.h"
#include "views/why_pod.h"

namespace gpumuster::serve {
namespace {

using net::IncomingRequest;
using net::Reply;
using views::Format;
using views::Picture;

Reply json(std::string body) { return {200, std::move(body), "application/json"}; }

constexpr std::string_view kApiPrefix = "/api/v1/";

Reply inventory(const Picture& picture, const IncomingRequest& request) {
  const auto isPretty = [](std::string_view parameter) { return cut(parameter, "=").first == "pretty"; };
  return json(views::renderInventory(akash::buildInventory(*picture.fleet, *picture.settings),
                                     std::ranges::any_of(split(request.query, "&"), isPretty)));
}

Reply home(const Picture& picture) {
  std::vector<std::string> names;
  for (const auto& view : views::fleetViews()) names.emplace_back(view.name);
  return {200, fmt::format("{}\nAs JSON under {}: {}, why/NAMESPACE/POD, POST fit\n",
                           views::renderStatus(picture, Format::Table), kApiPrefix, join(names, ", "))};
}

Result<views::Query> parseViewQuery(std::string_view text, const views::FleetView& view) {
  views::Query query;
  for (const auto parameter : split(text, "&")) {
    const std::string_view name = cut(parameter, "=").first;
    const std::string value = net::percentDecode(cut(parameter, "=").second);
    if (name == "node" && view.byNode) {
      query.node = value;
    } else if (name == "namespace" && view.byNamespace) {
      query.namespaceName = value;
    } else if (name == "by" && view.isGrouped) {
      query.by = TRY(views::parseGrouping(value));
    } else {
      return invalid("{} does not take the parameter '{}'", view.name, printable(name, 80));
    }
  }
  return query;
}

Reply jsonError(int status, const Error& error) {
  return {status, toJsonText({{"error", error.message}}) + '\n', "application/json"};
}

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

Router::Answer Router::guardedRoute(const IncomingRequest& request) {
  if (request.path == "/") return home;
  if (!request.path.starts_with(kApiPrefix)) return nullptr;
  const std::string name = request.path.substr(kApiPrefix.size());
  if (name == "fit") return [this, request](const Picture& picture) { return fit_.answer(picture, request); };
  if (name.starts_with("why/")) {
    return [this, pod = net::percentDecode(cut(name, "/").second)](const Picture& picture) {
      const auto text = views::renderWhyPod(pod, picture, [&] { return fit_.supplyFor(picture); }, Format::Json);
      return text ? json(*text) : jsonError(404, text.error());
    };
  }
  const auto all = views::fleetViews();
  const auto view = std::ranges::find(all, name, &views::FleetView::name);
  if (view == all.end()) return nullptr;
  return [view, query = parseViewQuery(request.query, *view)](Picture picture) {
    if (!query) return jsonError(400, query.error());
    picture.query = *query;
    return json(view->render(picture, Format::Json));
  };
}

Reply Router::answer(const IncomingRequest& request) {
  if (request.path == "/metrics") return metrics_();
  if (request.path == "/healthz" || request.path == "/metrics/health") return {200, "ok\n"};
  // Their existing clients send no credentials, and use any method.
  if (isAmong(std::array{"/readyz", "/metrics/ready", "/v1/inventory"}, request.path)) {
    const auto picture = picture_();
    if (!picture) return {503, picture.error().message + "\n"};
    return request.path == "/v1/inventory" ? inventory(*picture, request) : Reply{200, "ok\n"};
  }
  Answer route = guardedRoute(request);
  if (!route) return {404, "no such route\n"};
  if (auto refused = refusal(request, request.path == "/api/v1/fit" ? "POST" : "GET")) return std::move(*refused);
  auto picture = accounts_();
  if (!picture) return {503, picture.error().message + "\n"};
  return {.later = [answer = std::move(route), now = std::move(*picture)] { return answer(now); }};
}

}  // namespace gpumuster::serve
