#include "net/http_client.h"

#include <array>
#include <boost/beast/http/basic_parser.hpp>
#include <limits>

#include "base/base64.h"
#include "base/files.h"
#include "base/gzip.h"
#include "base/text.h"
#include "net/proxy.h"

namespace gpumuster::net {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;

constexpr std::size_t kMaxHeaderBytes = 64 << 10;
constexpr std::size_t kMaxBufferedBodyBytes = 16 << 20;
constexpr std::size_t kMaxIdleConnections = 8;
// Longer than the node daemon's usual interval, shorter than the API server's 90 s.
constexpr Duration kMaxIdleTime = 80s;
constexpr Duration kConnectTimeout = 10s;

// Beast finds the framing; this hands the body on without storing it.
class ResponseParser final : public http::basic_parser<false> {
 public:
  explicit ResponseParser(const BodyReceiver& receiver) : receiver_(receiver) {
    eager(true);
    header_limit(kMaxHeaderBytes);
    body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  Result<> feed(std::string_view bytes) {
    unparsed_ += bytes;
    while (!unparsed_.empty() && !is_done()) {
      beast::error_code error;
      unparsed_.erase(0, put(boost::asio::buffer(unparsed_), error));
      if (failure_) return *failure_;
      if (error == http::error::need_more && unparsed_.size() <= kMaxHeaderBytes) break;
      if (error) return unavailable("the answer is not HTTP ({})", error.message());
    }
    return {};
  }

  Result<> endOfStream() {
    beast::error_code error;
    if (got_some()) put_eof(error);
    if (error || !is_done()) return unavailable("the connection was closed");
    return {};
  }

  [[nodiscard]] bool leavesConnectionReusable() const { return keep_alive() && unparsed_.empty(); }

  Result<HttpResponse> take() {
    if (gzip_) TRY(gzip_->finish());
    return std::move(response_);
  }

 private:
  Result<> deliver(std::string_view bytes) {
    if (receiver_ && response_.succeeded()) return receiver_(bytes);
    if (response_.body.size() + bytes.size() > kMaxBufferedBodyBytes) return unavailable("the answer exceeds 16 MiB");
    response_.body += bytes;
    return {};
  }

  std::size_t on_body_impl(beast::string_view body, beast::error_code& error) override {
    const std::string_view bytes(body.data(), body.size());
    const auto result =
        gzip_ ? gzip_->feed(bytes, [&](std::string_view piece) { return deliver(piece); }) : deliver(bytes);
    if (!result) {
      failure_ = result.error();
      error = http::error::bad_value;
    }
    return body.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t, beast::string_view body, beast::error_code& error) override {
    return on_body_impl(body, error);
  }

  void on_response_impl(int status, beast::string_view, int, beast::error_code&) override { response_.status = status; }

  void on_field_impl(http::field name, beast::string_view, beast::string_view value, beast::error_code&) override {
    if (name == http::field::retry_after) response_.retryAfter = std::string(value);
    if (name == http::field::location) response_.location = std::string(value);
    if (name == http::field::content_encoding && beast::iequals(value, "gzip")) gzip_.emplace();
  }

  void on_request_impl(http::verb, beast::string_view, beast::string_view, int, beast::error_code&) override {}
  void on_header_impl(beast::error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, beast::error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, beast::string_view, beast::error_code&) override {}
  void on_finish_impl(beast::error_code&) override {}

  const BodyReceiver& receiver_;
  std::string unparsed_;
  HttpResponse response_;
  std::optional<GzipReader> gzip_;
  std::optional<Error> failure_;
};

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
  ResponseParser parser(request.receiver);
  std::array<char, 16384> buffer;
  while (!parser.is_done()) {
    const std::size_t count = TRY(connection.readSome(buffer, deadline));
    answered = answered || count > 0;
    TRY(count > 0 ? parser.feed({buffer.data(), count}) : parser.endOfStream());
  }
  const std::scoped_lock lock(mutex_);
  if (parser.leavesConnectionReusable() && idle_.size() < kMaxIdleConnections) {
    idle_.push_back({std::move(connection), systemClock().now()});
  }
  return parser.take();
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
