#include "net/http_client.h"

#include "base/base64.h"
#include "base/files.h"
#include "base/text.h"
#include "net/proxy.h"
#include "net/response_reader.h"

namespace gpumuster::net {
namespace {

constexpr std::size_t kMaxIdleConnections = 8;
// Longer than the node daemon's usual interval, shorter than the API server's 90 s.
constexpr Duration kMaxIdleTime = 80s;
constexpr Duration kConnectTimeout = 10s;

Result<std::string> serialize(const HttpRequest& request, const Url& url) {
  std::string host = url.address.text();
  if (url.address.port == (url.scheme == "https" ? 443 : 80)) host.resize(host.rfind(':'));
  std::string text = fmt::format("{} {}{} HTTP/1.1\r\nHost: {}\r\nUser-Agent: gpumuster/{}\r\n", request.method,
                                 request.target.starts_with('/') ? "" : "/", request.target, host, GPUMUSTER_VERSION);
  for (const auto& [name, value] : request.headers) {
    if (value.find_first_of("\r\n") != std::string::npos) return invalid("the {} header holds a line break", name);
    text += fmt::format("{}: {}\r\n", name, value);
  }
  if (request.method != "GET") text += fmt::format("Content-Length: {}\r\n", request.body.size());
  return text + "\r\n" + request.body;
}

Result<HttpResponse> get(const Url& url, const Deadline& deadline, BodyReceiver receiver) {
  const auto proxy = TRY(proxyFromEnvironment(url));
  const auto client = TRY(HttpClient::create({url, proxy, {}}));
  HttpRequest request{.target = url.target, .headers = {{"Accept-Encoding", "gzip"}}, .receiver = std::move(receiver)};
  if (!url.user.empty())
    request.headers.emplace_back("Authorization", "Basic " + base64Encode(url.user + ":" + url.password));
  return client->send(request, deadline);
}

}  // namespace

Result<std::shared_ptr<HttpClient>> HttpClient::create(Endpoint endpoint) {
  if (endpoint.url.scheme == "socks5") return invalid("a server's URL must begin with https:// or http://");
  TlsContext tls;
  if (endpoint.url.scheme == "https") tls = TRY(makeTlsContext(endpoint.tls));
  return std::make_shared<HttpClient>(std::move(endpoint), std::move(tls));
}

Result<Connection> HttpClient::connect(const Deadline& deadline) const {
  const Deadline soon{std::min(deadline.at, systemClock().now() + kConnectTimeout), deadline.stop};
  const Address& address = endpoint_.url.address;
  Connection connection =
      TRY(endpoint_.proxy ? openTunnel(*endpoint_.proxy, address, soon) : Connection::open(address, soon));
  if (tls_)
    TRY(connection.startTls(tls_, endpoint_.tls.serverName.empty() ? address.host : endpoint_.tls.serverName, soon));
  return connection;
}

std::optional<Connection> HttpClient::takeIdle() {
  const std::scoped_lock lock(mutex_);
  while (!idle_.empty()) {
    IdleConnection latest = std::move(idle_.back());
    idle_.pop_back();
    if (systemClock().now() - latest.since < kMaxIdleTime && latest.connection.isQuiet())
      return std::move(latest.connection);
  }
  return std::nullopt;
}

Result<HttpResponse> HttpClient::sendOn(Connection connection, const HttpRequest& request, const Deadline& deadline,
                                        bool& answered) {
  const std::string text = TRY(serialize(request, endpoint_.url));
  TRY(connection.write(text, deadline));
  const auto readSome = [&](std::span<char> buffer) {
    auto count = connection.readSome(buffer, deadline);
    answered = answered || count.value_or(0) > 0;
    return count;
  };
  ReadResponse read = TRY(readResponse(readSome, request.receiver));
  const std::scoped_lock lock(mutex_);
  if (read.leavesConnectionReusable && idle_.size() < kMaxIdleConnections) {
    idle_.push_back({std::move(connection), systemClock().now()});
  }
  return std::move(read.response);
}

Result<HttpResponse> HttpClient::send(const HttpRequest& request, const Deadline& deadline) {
  bool answered = false;
  auto reused = takeIdle();
  const bool mayRepeat = reused.has_value();
  Connection connection = reused ? std::move(*reused) : TRY(connect(deadline));
  auto response = sendOn(std::move(connection), request, deadline, answered);
  if (!response && (deadline.passed() || !answered)) {
    // Whatever silenced this connection has probably silenced the idle ones too.
    const std::scoped_lock lock(mutex_);
    idle_.clear();
  }
  if (response || answered || !mayRepeat || deadline.passed()) return response;
  Connection fresh = TRY(connect(deadline));
  return sendOn(std::move(fresh), request, deadline, answered);
}

Result<std::string> download(const std::string& url, const Deadline& deadline, std::size_t maxBytes) {
  constexpr int kMaxRedirects = 5;
  Url current = TRY(parseUrl(url, "https"));
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    std::string body;
    const auto receive = [&](std::string_view piece) { return appendWithin(maxBytes, body, piece); };
    const HttpResponse response = TRY(get(current, deadline, receive).in(current.origin()));
    if (response.succeeded()) return body;
    if (response.status / 100 != 3 || response.location.empty()) {
      return unavailable("{} answered with status {}", current.origin(), response.status);
    }
    const bool relative = !contains(response.location, "://");
    const Url next = TRY(parseUrl(relative ? current.origin() + response.location : response.location, "https"));
    if (current.scheme == "https" && next.scheme != "https") {
      return unavailable("{} redirects to a URL without TLS", current.origin());
    }
    current = next;
  }
  return unavailable("{} redirects more than {} times", current.origin(), kMaxRedirects);
}

}  // namespace gpumuster::net
