#pragma once

#include <functional>
#include <memory>
#include <string>

#include "net/pieces.h"
#include "net/url.h"

namespace gpumuster::net {

struct IncomingRequest {
  std::string method;
  std::string path;
  std::string query;
  /// The Host and Origin headers.
  std::string host;
  std::string origin;
  bool fromLoopback = false;
  std::string body;
};

struct Reply {
  int status = 200;
  std::string body;
  std::string contentType = "text/plain; charset=utf-8";
  /// If set, the reply is what this returns. It runs on another thread, so that slow work holds up no other request.
  std::function<Reply()> later;
  /// It follows `body`.
  Pieces more;
};

/// An HTTP/1.1 server on one thread of its own, which also runs the handler.
///
/// It keeps at most 512 connections, dropping the one idle longest to admit another. A request may have 16 KiB of
/// header and 1 MiB of body, and 30 s each to arrive and to be read. Two threads make the replies that come later;
/// while 32 of those wait, more get 503.
class HttpServer {
 public:
  using Handler = std::function<Reply(const IncomingRequest&)>;

  static Result<std::unique_ptr<HttpServer>> start(const Address& address, Handler handler);
  virtual ~HttpServer() = default;

  /// With the port that the system chose, if 0 was asked for.
  [[nodiscard]] virtual Address address() const = 0;
};

}  // namespace gpumuster::net
