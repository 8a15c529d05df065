#include "serve/routes.h"

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/text.h"
#include "serve/static_files.h"
#include "views/fleet_views.h"
#include "views/inventory.h"
#include "views/map.h"
#include "views/why_pod.h"

namespace gpumuster::serve {
namespace {

using net::IncomingRequest;
using net::Reply;
using views::Format;
using views::Picture;

Reply json(std::string body) { return {200, std::move(body), "application/json"}; }

constexpr std::string_view kApiPrefix = "/api/v1/";

Reply inventory(const Picture& picture, std::string_view query) {
  const auto isPretty = [](std::string_view parameter) { return cut(parameter, "=").first == "pretty"; };
  return json(views::renderInventory(akash::buildInventory(*picture.fleet, *picture.settings),
                                     std::ranges::any_of(split(query, "&"), isPretty)));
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

Result<std::string> labelsJson(const Backend& backend, const std::string& node) {
  return TRY(backend.explainNode(node)).render("", Format::Json);
}

// The page asks for the same things again and again.
Reply unlessUnchanged(Reply reply, const IncomingRequest& request) {
  if (reply.status != 200 || request.method == "POST") return reply;
  const std::string tag = fmt::format("\"{:016x}\"", std::hash<std::string>()(reply.body));
  if (request.header("if-none-match") == tag) reply = {304};
  reply.headers["ETag"] = tag;
  return reply;
}

Reply wrongMethod(const char* allowed) {
  return {.status = 405, .body = fmt::format("use {}\n", allowed), .headers = {{"Allow", allowed}}};
}

bool isRead(const IncomingRequest& request) { return request.method == "GET" || request.method == "HEAD"; }

}  // namespace

Router::Answer Router::apiRoute(const std::string& name, const IncomingRequest& request) {
  if (name == "fit") return [this, request](const Picture& picture) { return fit_.answer(picture, request); };
  if (name == "map") return [](const Picture& picture) { return json(views::renderMap(picture)); };
  if (name.starts_with("why/")) {
    return [this, subject = net::percentDecode(cut(name, "/").second)](const Picture& picture) {
      const auto text = contains(subject, "/")
                            ? views::renderWhyPod(
                                  subject, picture, [&] { return fit_.supplyFor(picture); }, Format::Json)
                            : labelsJson(backend_, subject);
      if (text) return json(*text);
      return jsonError(text.error().kind == ErrorKind::NotFound || text.error().kind == ErrorKind::Invalid ? 404 : 503,
                       text.error());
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

Reply Router::answerScrape(const IncomingRequest& request) {
  return gate_.admitScrape(request, [this](ScrapeAccess access) -> Reply {
    return {.later = [this, access] { return metrics_(access); }, .lane = net::Lane::Scrapes};
  });
}

Reply Router::answerApi(const IncomingRequest& request) {
  return gate_.admit(request, [this, request](const Permit& permit) -> Reply {
    if (const auto allowed = mayReadFleet(permit); !allowed) return Gate::refusal(allowed.error());
    const std::string name = request.path.substr(std::min(kApiPrefix.size(), request.path.size()));
    const Answer route = request.path.starts_with(kApiPrefix) ? apiRoute(name, request) : nullptr;
    if (!route) return {404, "no such route\n"};
    const bool isFit = name == "fit";
    if (isFit ? request.method != "POST" : !isRead(request)) return wrongMethod(isFit ? "POST" : "GET");
    const auto picture = backend_.picture("");
    if (!picture) return {503, picture.error().message + "\n"};
    return {.later = [route, request, now = *picture] { return unlessUnchanged(route(now), request); },
            .lane = isFit || name.starts_with("why/") ? net::Lane::Searches : net::Lane::Views};
  });
}

Reply Router::answerMcp(const IncomingRequest& request) {
  return gate_.admit(request, [this, request](const Permit& permit) -> Reply {
    if (request.method != "POST") return wrongMethod("POST");
    const auto work = [this, request, permit] {
      const mcp::HttpHeaders headers{request.header("mcp-protocol-version"), request.header("mcp-method"),
                                     request.header("mcp-name")};
      mcp::Answer answer = toolbox_.answer(mcp::parseMessage(request.body), &headers, permit, {});
      return Reply{answer.status, std::move(answer.body), "application/json"};
    };
    return {.later = work, .lane = net::Lane::Tools};
  });
}

Reply Router::answer(const IncomingRequest& request) {
  if (request.path == "/metrics") return answerScrape(request);
  if (request.path == "/healthz" || request.path == "/metrics/health") return {200, "ok\n"};
  // Their existing clients send no credentials, and use any method.
  if (isAmong(std::array{"/readyz", "/metrics/ready", "/v1/inventory"}, request.path)) {
    const auto picture = picture_();
    if (!picture) return {503, picture.error().message + "\n"};
    if (request.path != "/v1/inventory") return {200, "ok\n"};
    return {.later = [now = *picture, query = request.query] { return inventory(now, query); },
            .lane = net::Lane::Inventories};
  }
  if (request.path == "/mcp" || request.path == "/mcp/") return answerMcp(request);
  // These hold nothing of the fleet.
  if (auto file = staticFile(request.path))
    return isRead(request) ? unlessUnchanged(std::move(*file), request) : wrongMethod("GET");
  if (request.path == "/api" || request.path.starts_with("/api/")) return answerApi(request);
  return {404, "no such route\n"};
}

}  // namespace gpumuster::serve
