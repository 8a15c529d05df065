#include "kube/client.h"

#include <algorithm>
#include <ctime>

#include "base/text.h"
#include "kube/protobuf/to_json.h"

namespace gpumuster::kube {
namespace {

constexpr Duration kReloadInterval = 1min;
constexpr int kUnauthorized = 401;

Error explainTransportFailure(const Error& error, const net::Url& server) {
  const char* advice = error.kind == ErrorKind::Denied
                           ? "check 'certificate-authority' and 'tls-server-name' in the kubeconfig"
                           : "check that it is up, and that this is the address you meant";
  return unavailable("cannot reach the API server at {}: {}; {}", server.origin(), error.message, advice);
}

}  // namespace

Result<Config> Client::currentConfig() {
  const Instant now = systemClock().now();
  if (config_ && now < reloadAt_) return *config_;
  reloadAt_ = now + kReloadInterval;

  auto loaded = loadConfig(search_);
  if (!loaded && !config_) return loaded.error();
  if (loaded && (!answered_ || !config_ || loaded->endpoint.url == config_->endpoint.url)) {
    if (!config_ || loaded->plugin != config_->plugin) pluginCredential_.reset();
    config_ = std::move(*loaded);
  }
  return *config_;
}

Result<Client::Session> Client::currentSession(const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  Config config = TRY(currentConfig());
  if (config.plugin) {
    const bool expired =
        pluginCredential_ && pluginCredential_->expires && *pluginCredential_->expires <= systemClock().wallTime();
    if (!pluginCredential_ || expired) {
      pluginCredential_ = TRY(runPlugin(*config.plugin, pluginRunner_, stop));
      ++pluginRuns_;
    }
    if (!pluginCredential_->token.empty()) config.authorization = "Bearer " + pluginCredential_->token;
    config.endpoint.tls.certificatePem = pluginCredential_->certificatePem;
    config.endpoint.tls.keyPem = pluginCredential_->keyPem;
  }
  std::string idToken;
  if (config.oidc) {
    idToken =
        TRY(oidcLogin_.idToken(*config.oidc, stop).in("cannot renew the OIDC token of " + config.credentialSource));
    config.authorization = "Bearer " + idToken;
  }
  if (!http_ || http_->endpoint() != config.endpoint) {
    auto created = net::HttpClient::create(config.endpoint);
    // A certificate and its key are replaced one after the other, so look again soon.
    if (!created) reloadAt_ = {};
    if (!created && !http_) return created.error().in(config.credentialSource);
    if (created) http_ = *created;
  }

  Session session{http_, config.impersonation, config.compress, config.credentialSource, pluginRuns_, idToken};
  if (!config.authorization.empty()) session.headers.emplace_back("Authorization", config.authorization);
  return session;
}

void Client::noteOutcome(const Session& session, const Result<net::HttpResponse>& response) {
  const std::scoped_lock lock(mutex_);
  if (response && response->succeeded()) {
    if (!std::exchange(answered_, true) && config_) search_.context = config_->context;
    oidcLogin_.noteAccepted();
    return;
  }
  const bool rejected = response && response->status == kUnauthorized;
  if (!response || rejected || !answered_) reloadAt_ = {};
  if (rejected && session.pluginRuns == pluginRuns_) pluginCredential_.reset();
  if (rejected) oidcLogin_.noteRejected(session.idToken);
}

void Client::noteDate(const net::HttpResponse& response) {
  std::tm parts{};
  if (strptime(response.date.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &parts) == nullptr) return;
  serverEpoch_ = std::chrono::seconds(timegm(&parts)) + 500ms - response.datedAt.time_since_epoch();
}

Duration Client::clockOffset() const {
  // A Date has whole seconds, and takes a moment to arrive.
  constexpr Duration kPrecision = 2s;
  const Duration epoch = serverEpoch_;
  const Duration offset = WallTime(epoch + systemClock().now().time_since_epoch()) - systemClock().wallTime();
  return epoch == 0ms || std::chrono::abs(offset) <= kPrecision ? 0ms : offset;
}

Result<net::HttpResponse> Client::send(const Session& session, const Call& call, const std::stop_token& stop) {
  const net::Url& server = session.http->endpoint().url;
  net::HttpRequest request{call.method, server.target + call.path, session.headers, call.body};
  request.headers.emplace_back(
      "Accept", call.acceptsProtobuf ? "application/vnd.kubernetes.protobuf, application/json" : "application/json");
  if (session.compress) request.headers.emplace_back("Accept-Encoding", "gzip");
  if (!call.body.empty()) request.headers.emplace_back("Content-Type", call.contentType);
  bool receiverFailed = false;
  if (call.receiver) {
    request.receiver = [&](std::string_view piece) {
      auto result = call.receiver(piece);
      receiverFailed = !result;
      return result;
    };
  }

  auto response = session.http->send(request, Deadline::after(call.timeout, stop));
  if (receiverFailed) return response;
  noteOutcome(session, response);
  if (!response) return explainTransportFailure(response.error(), server);
  if (response->succeeded()) noteDate(*response);
  return response;
}

Result<std::string> Client::call(const Call& call, const std::stop_token& stop) {
  ++(call.method == "GET" ? counts_.reads : counts_.writes);
  auto reply = exchange(call, stop);
  if (!reply && reply.error().kind != ErrorKind::NotFound && !stop.stop_requested()) ++counts_.errors;
  return reply;
}

Result<std::string> Client::exchange(const Call& call, const std::stop_token& stop) {
  Session session = TRY(currentSession(stop));
  net::HttpResponse response = TRY(send(session, call, stop));
  if (response.status == kUnauthorized) {
    Session renewed = TRY(currentSession(stop));
    if (renewed.http != session.http || renewed.headers != session.headers) response = TRY(send(renewed, call, stop));
  }
  if (response.succeeded()) return std::move(response.body);

  if (response.status == kUnauthorized) {
    return Error{ErrorKind::Denied,
                 fmt::format("the API server at {} rejected the credentials of {} (401 Unauthorized); the token or "
                             "certificate has expired or belongs to another cluster: renew it or log in again",
                             session.http->endpoint().url.origin(), session.credentialSource)};
  }
  Error error = errorFromStatus(
      response.status, protobuf::unwrapToJson(response.body, protobuf::statusSchema()).value_or(response.body));
  if (const auto seconds = parseInteger(response.retryAfter)) {
    error.retryAfter = std::chrono::seconds(std::clamp<std::int64_t>(*seconds, 0, 60));
    if (response.status >= 500 && error.kind == ErrorKind::Unavailable) error.kind = ErrorKind::Throttled;
  }
  return error;
}

Result<Client::Credentials> Client::credentials(const std::stop_token& stop) {
  const Session session = TRY(currentSession(stop));
  const auto header = std::ranges::find(session.headers, "Authorization", &net::Headers::value_type::first);
  return Credentials{header == session.headers.end() ? "" : header->second, session.http->endpoint().tls.authorityPem};
}

bool Client::isInPod() {
  const std::scoped_lock lock(mutex_);
  const auto config = currentConfig();
  return config ? config->context.empty() : !search_.serviceHost.empty();
}

Result<std::string> Client::defaultNamespace() {
  const std::scoped_lock lock(mutex_);
  return TRY(currentConfig()).namespaceName;
}

Result<std::string> Client::describe() {
  const std::scoped_lock lock(mutex_);
  const Config config = TRY(currentConfig());
  if (config.context.empty()) return fmt::format("this pod's cluster ({})", config.endpoint.url.origin());
  return fmt::format("cluster {} ({})", config.context, config.endpoint.url.origin());
}

}  // namespace gpumuster::kube
