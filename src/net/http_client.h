#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "net/connection.h"

namespace gpumuster::net {

using Headers = std::vector<std::pair<std::string, std::string>>;
/// Receives a body piece by piece. An error ends the request with that error.
using BodyReceiver = std::function<Result<>(std::string_view)>;

struct HttpRequest {
  std::string method = "GET";
  std::string target;
  Headers headers;
  std::string body;
  /// If set, the body of a 2xx reply goes here as it arrives, with no limit on its size.
  BodyReceiver receiver;
};

struct HttpResponse {
  int status = 0;
  std::string retryAfter;
  std::string location;
  /// The Date header, and when it was read.
  std::string date;
  Instant datedAt;
  /// At most 16 MiB, already unpacked.
  std::string body;

  [[nodiscard]] bool succeeded() const { return status / 100 == 2; }
};

struct Endpoint {
  Url url;
  std::optional<Url> proxy;
  TlsOptions tls;
  bool operator==(const Endpoint&) const = default;
};

/// HTTP/1.1 to one server, over connections that it keeps for reuse. Thread-safe.
///
/// A request that fails on a reused connection before any reply is sent again, so it must be safe to repeat.
class HttpClient {
 public:
  static Result<std::shared_ptr<HttpClient>> create(Endpoint endpoint);
  HttpClient(Endpoint endpoint, TlsContext tls) : endpoint_(std::move(endpoint)), tls_(std::move(tls)) {}

  /// Any HTTP status is a success here.
  Result<HttpResponse> send(const HttpRequest& request, const Deadline& deadline);
  /// A new connection, for a protocol that takes it over.
  Result<Connection> connect(const Deadline& deadline) const;
  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

 private:
  struct IdleConnection {
    Connection connection;
    Instant since;
  };

  std::optional<Connection> takeIdle();
  Result<HttpResponse> sendOn(Connection connection, const HttpRequest& request, const Deadline& deadline,
                              bool& answered);

  const Endpoint endpoint_;
  const TlsContext tls_;
  std::mutex mutex_;
  std::vector<IdleConnection> idle_;
};

/// The body at an http or https URL, following redirects that do not drop TLS.
Result<std::string> download(const std::string& url, const Deadline& deadline, std::size_t maxBytes = 16 << 20);

}  // namespace gpumuster::net
