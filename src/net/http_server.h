#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "net/tls.h"
#include "net/url.h"

namespace gpumuster::net {

struct IncomingRequest {
  std::string method;
  std::string path;
  std::string query;
  /// By their names in lower case. Repeated ones are joined with commas.
  std::map<std::string, std::string, std::less<>> headers;
  /// It comes from 127.0.0.1 or ::1, and the kernel says that the socket there is root's or this process's user's.
  /// A sidecar uses another address of loopback.
  bool fromOwner = false;
  std::string body;
  bool isHttp10 = false;

  /// Empty if it is absent.
  [[nodiscard]] std::string header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

/// Each has workers and a queue of its own, so that a slow kind of request delays only its like.
enum class WorkerPool : std::uint8_t { Views, Scrapes, Inventories, Searches, Tools, ScrapeReviews, Reviews };

/// Text that is made while it is sent, on the server's thread.
struct Stream {
  std::size_t bytes = 0;
  /// The memory that it keeps alive meanwhile.
  std::size_t heldBytes = 0;
  /// Called until `bytes` have been appended.
  std::function<void(std::string&)> appendNext;
};

struct Reply {
  int status = 200;
  std::string body;
  std::string contentType = "text/plain; charset=utf-8";
  /// If set, the reply is what this returns. It runs on another thread, so that slow work holds up no other request.
  std::function<Reply()> later;
  /// It follows `body`.
  Stream more;
  /// Where `later` runs. What that returns may itself come later.
  WorkerPool pool = WorkerPool::Views;
  std::map<std::string, std::string> headers;
  /// If set, it stands in for `later` when the pool is full, on the server's thread.
  std::function<Reply()> whenBusy;
};

/// An HTTP/1.1 server on one thread of its own, which also runs the handler.
///
/// It keeps at most 512 connections, dropping the one idle longest to admit another. A request may have 16 KiB of
/// header and 1 MiB of body, and 30 s each to arrive and to be read. Bodies on their way in or out may hold 128 MiB
/// together; beyond that, the transfer that began first is dropped. Two threads in each pool make the replies that
/// come later; while 32 wait there, more get 503.
class HttpServer {
 public:
  using Handler = std::function<Reply(const IncomingRequest&)>;
  /// Asked for each connection.
  using Certificate = std::function<TlsContext()>;

  /// With a `certificate` it serves only TLS, and a handshake also has 30 s.
  static Result<std::unique_ptr<HttpServer>> start(const Address& address, Handler handler,
                                                   Certificate certificate = nullptr);
  virtual ~HttpServer() = default;

  /// With the port that the system chose, if 0 was asked for.
  [[nodiscard]] virtual Address address() const = 0;
};

}  // namespace gpumuster::net
