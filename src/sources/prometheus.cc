#include "sources/prometheus.h"

#include "base/base64.h"
#include "base/files.h"
#include "base/json_reader.h"
#include "base/text.h"
#include "model/features.h"
#include "net/proxy.h"

namespace gpumuster::sources {
namespace {

constexpr std::size_t kMaxAnswerBytes = 512 << 20;
constexpr const char* kThanosRoute =
    "/apis/route.openshift.io/v1/namespaces/openshift-monitoring/routes/thanos-querier";
constexpr const char* kIngressAuthority = "/api/v1/namespaces/openshift-config-managed/configmaps/default-ingress-cert";

Result<std::string> bearerFrom(const std::string& file) {
  if (file.empty()) return "";
  const std::string token(trim(TRY(readSavedText(file))));
  if (token.empty() || token.find_first_of(" \r\n") != std::string::npos)
    return invalid("{} does not hold one token", file);
  return "Bearer " + token;
}

}  // namespace

Result<std::string> thanosHost(kube::Api& api, const std::stop_token& stop) {
  std::string admitted;
  std::string asked;
  const auto readIngress = [&](json::Value ingress) {
    ingress.field("host", [&](json::Value host) { admitted = admitted.empty() ? host.text() : admitted; });
  };
  const std::string route = TRY(api.call({.path = kThanosRoute}, stop));
  TRY(json::read(route, [&](json::Value root) {
    root.fields([&](std::string_view key, json::Value value) {
      if (key == "spec") value.field("host", [&](json::Value host) { asked = host.text(); });
      if (key == "status") value.field("ingress", [&](json::Value all) { all.items(readIngress); });
    });
  }));
  if (admitted.empty() && asked.empty()) return unavailable("the route thanos-querier has no host yet");
  return admitted.empty() ? asked : admitted;
}

std::string ingressAuthority(kube::Api& api, const std::stop_token& stop) {
  Labels data;
  const auto read = json::read(api.call({.path = kIngressAuthority}, stop).value_or("{}"), [&](json::Value root) {
    root.field("data", [&](json::Value value) { data = readLabels(value); });
  });
  return read ? data["ca-bundle.crt"] : "";
}

Result<Prometheus> Prometheus::connect(const std::string& url, const std::string& authorization,
                                       const std::string& authorityPem, const PrometheusOptions& options) {
  net::Url parsed = TRY(net::parseUrl(url, "http").in("--prometheus"));
  parsed.target = trim(cut(cut(parsed.target, "?").first, "/api/v1").first, "/");
  if (!parsed.target.empty()) parsed.target.insert(0, "/");
  const auto proxy = TRY(net::proxyFromEnvironment(parsed));
  Prometheus server;
  server.options_ = options;
  server.http_ = TRY(net::HttpClient::create({parsed, proxy, {.authorityPem = authorityPem}}).in("--prometheus"));
  server.headers_ = {{"Content-Type", "application/x-www-form-urlencoded"}, {"Accept-Encoding", "gzip"}};
  if (!authorization.empty() || !parsed.user.empty())
    server.headers_.emplace_back("Authorization", authorization.empty()
                                                      ? "Basic " + base64Encode(parsed.user + ':' + parsed.password)
                                                      : authorization);
  return server;
}

Result<Prometheus> Prometheus::at(const PrometheusOptions& options) {
  const std::string bearer = TRY(bearerFrom(options.tokenFile));
  const std::string authority = options.authorityFile.empty() ? "" : TRY(readSavedText(options.authorityFile));
  return connect(options.url, bearer, authority, options);
}

Result<Prometheus> Prometheus::find(kube::Client& cluster, const PrometheusOptions& options,
                                    const std::stop_token& stop) {
  const std::string url = "https://" + TRY(thanosHost(cluster, stop));
  const auto credentials = TRY(cluster.credentials(stop));
  const std::string bearer = options.tokenFile.empty() ? credentials.authorization : TRY(bearerFrom(options.tokenFile));
  if (!bearer.starts_with("Bearer "))
    return unavailable(
        "OpenShift's monitoring takes only a token, and the kubeconfig has none; use 'oc login', or "
        "--prometheus-token-file");
  const std::string given = options.authorityFile.empty() ? "" : TRY(readSavedText(options.authorityFile));
  Prometheus server = TRY(connect(url, bearer, given, options));
  // The route has a public certificate, or else one of the cluster's own authorities.
  const auto trial = server.http_->connect(Deadline::after(options.timeout, stop));
  if (trial || trial.error().kind != ErrorKind::Denied || !given.empty()) return server;
  const std::string own = ingressAuthority(cluster, stop) + '\n' + credentials.authorityPem;
  return trim(own).empty() ? server : connect(url, bearer, own, options);
}

std::string Prometheus::select(const std::vector<std::string>& names, const std::string& more) const {
  std::vector<std::string> matchers{fmt::format("__name__=~\"{}\"", join(names, "|")),
                                    std::string(trim(options_.selector, "{} ")), more};
  std::erase(matchers, "");
  return '{' + join(matchers, ",") + '}';
}

Result<> Prometheus::query(const std::string& expression, health::SeriesVisitor visit,
                           const std::stop_token& stop) const {
  std::string body;
  const net::HttpRequest request{"POST", http_->endpoint().url.target + "/api/v1/query", headers_,
                                 "dedup=true&partial_response=false&query=" + net::percentEncode(expression),
                                 [&](std::string_view piece) { return appendWithin(kMaxAnswerBytes, body, piece); }};
  const auto response = http_->send(request, Deadline::after(options_.timeout, stop));
  if (!response) {
    const bool isOfTls = response.error().kind == ErrorKind::Denied;
    return unavailable("{} cannot be read: {}{}", origin(), response.error().message,
                       isOfTls ? "; give its authority with --prometheus-ca" : "");
  }
  if (response->status == 401 || response->status == 403)
    return unavailable(
        "{} refuses the request ({}); give --prometheus-token-file a token that may query it, which on OpenShift takes "
        "the role cluster-monitoring-view",
        origin(), response->status);
  const auto warnings = health::readQueryReply(response->succeeded() ? body : response->body, visit);
  if (!warnings || !response->succeeded())
    return unavailable("{} answered {}: {}", origin(), response->status, warnings ? "" : warnings.error().message);
  if (!warnings->empty()) return unavailable("{} answered only in part: {}", origin(), nameSome(*warnings));
  return {};
}

}  // namespace gpumuster::sources
