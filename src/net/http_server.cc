#include "net/http_server.h"

#include <array>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <list>
#include <ranges>
#include <thread>

#include "base/text.h"
#include "base/time.h"
#include "net/socket_owner.h"

namespace gpumuster::net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;

constexpr std::size_t kMaxConnections = 512;
constexpr std::uint32_t kMaxRequestHeaderBytes = 16 << 10;
constexpr std::uint64_t kMaxBodyBytes = 1 << 20;
constexpr Duration kTransferTimeout = 30s;
constexpr std::size_t kMaxHeldBytes = 128 << 20;
constexpr std::size_t kStreamPieceBytes = 128 << 10;

constexpr std::size_t kWorkers = 2;
constexpr std::size_t kMaxWaitingForWorkers = 32;

// Used only by the server's thread. The pool starts when it is first needed.
struct Workers {
  std::optional<asio::thread_pool> pool;
  std::size_t jobs = 0;
};

using WorkerPools = std::array<Workers, static_cast<std::size_t>(WorkerPool::Reviews) + 1>;

bool isFromOwner(const tcp::socket& socket) {
  ErrorCode peerError;
  ErrorCode ownError;
  const auto peer = socket.remote_endpoint(peerError);
  const auto own = socket.local_endpoint(ownError);
  const std::string host = peer.address().to_string();
  if (peerError || ownError || !(isInRange(host, "127.0.0.1/32") || isInRange(host, "::1/128"))) return false;
  const auto owner = socketOwner({host, peer.port()}, {own.address().to_string(), own.port()});
  // Had the connection been reset meanwhile, its port could be someone else's by now.
  std::ignore = socket.remote_endpoint(peerError);
  return !peerError && owner && (*owner == 0 || *owner == geteuid());
}

// A socket, under TLS or not, as one of Asio's streams.
struct Transport {
  using executor_type = tcp::socket::executor_type;

  tcp::socket& socket;
  std::optional<asio::ssl::stream<tcp::socket&>> tls;

  executor_type get_executor() { return socket.get_executor(); }

  template <class Buffers, class Done>
  void async_read_some(const Buffers& buffers, Done&& done) {
    tls ? tls->async_read_some(buffers, std::forward<Done>(done))
        : socket.async_read_some(buffers, std::forward<Done>(done));
  }

  template <class Buffers, class Done>
  void async_write_some(const Buffers& buffers, Done&& done) {
    tls ? tls->async_write_some(buffers, std::forward<Done>(done))
        : socket.async_write_some(buffers, std::forward<Done>(done));
  }
};

class Session;
/// The open connections, the one idle longest first.
using Sessions = std::list<Session*>;

// Kept alive by its pending read or write.
class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(tcp::socket socket, const HttpServer::Handler& handler, Sessions& sessions, WorkerPools& pools)
      : socket_(std::move(socket)),
        timer_(socket_.get_executor()),
        handler_(handler),
        sessions_(sessions),
        pools_(pools),
        place_(sessions.insert(sessions.end(), this)) {}
  ~Session() { sessions_.erase(place_); }

  void acceptTls(TlsContext context) {
    startTransfer();
    socket_.async_receive(asio::buffer(&firstByte_, 1), tcp::socket::message_peek,
                          [self = shared_from_this(), context = std::move(context)](ErrorCode error, std::size_t) {
                            if (!error) self->shakeHands(context);
                          });
  }

  void read() {
    parser_.emplace();
    parser_->header_limit(kMaxRequestHeaderBytes);
    parser_->body_limit(kMaxBodyBytes);
    startTransfer();
    http::async_read_header(transport_, buffer_, *parser_,
                            [self = shared_from_this()](ErrorCode error, std::size_t) { self->readBody(error); });
  }

  void close() {
    ErrorCode ignored;
    std::ignore = socket_.close(ignored);
    heldBytes_ = 0;
    sessions_.splice(sessions_.end(), sessions_, place_);
  }

 private:
  void shakeHands(const TlsContext& context) {
    constexpr unsigned char kHandshakeRecord = 22;
    lacksTls_ = firstByte_ != kHandshakeRecord;
    if (lacksTls_) return read();
    SSL* session = SSL_new(context.get());
    if (session == nullptr) return;
    transport_.tls.emplace(socket_, session);
    transport_.tls->async_handshake(asio::ssl::stream_base::server, [self = shared_from_this()](ErrorCode error) {
      if (!error) self->read();
    });
  }

  // Tells a TLS peer that nothing was cut off, and does not wait for its answer.
  void finish() {
    if (!transport_.tls) return;
    SSL_set_shutdown(transport_.tls->native_handle(), SSL_RECEIVED_SHUTDOWN);
    transport_.tls->async_shutdown([self = shared_from_this()](ErrorCode) {});
  }

  void startTransfer() {
    sessions_.splice(sessions_.end(), sessions_, place_);
    timer_.expires_after(kTransferTimeout);
    timer_.async_wait([weak = weak_from_this()](ErrorCode cancelled) {
      if (const auto self = weak.lock(); self && !cancelled) self->close();
    });
  }

  // Makes room for a body by dropping the transfers that began first.
  void hold(std::size_t bytes) {
    heldBytes_ = bytes;
    std::size_t total = 0;
    std::vector<Session*> dropped;
    for (Session* session : std::views::reverse(sessions_)) {
      total += session->heldBytes_;
      if (total > kMaxHeldBytes && session != this && session->heldBytes_ > 0) dropped.push_back(session);
    }
    for (Session* session : dropped) session->close();
  }

  void readBody(ErrorCode error) {
    if (error || parser_->is_done()) return answer(error);
    hold(parser_->content_length().value_or(kMaxBodyBytes));
    http::async_read(transport_, buffer_, *parser_,
                     [self = shared_from_this()](ErrorCode failure, std::size_t) { self->answer(failure); });
  }

  void answer(ErrorCode error) {
    heldBytes_ = 0;
    if (error == http::error::header_limit) return write({431, "the header is larger than 16 KiB\n"}, false);
    if (error == http::error::body_limit) return write({413, "the body is larger than 1 MiB\n"}, false);
    if (error == http::error::end_of_stream || !parser_->got_some()) return;
    if (error) return write({400, "the request is not valid HTTP\n"}, false);
    if (lacksTls_) return write({400, "this port serves TLS; use https://\n"}, false);

    auto& request = parser_->get();
    const std::string target(request.target());
    const auto [path, query] = cut(target, "?");
    if (!fromOwner_) fromOwner_ = isFromOwner(socket_);
    IncomingRequest incoming{.method = std::string(request.method_string()),
                             .path = std::string(path),
                             .query = std::string(query),
                             .fromOwner = *fromOwner_,
                             .body = std::move(request.body()),
                             .isHttp10 = request.version() < 11};
    for (const auto& field : request) {
      std::string& value = incoming.headers[lowerCase(field.name_string())];
      (value += value.empty() ? "" : ", ") += std::string_view(field.value());
    }
    deliver(handler_(incoming), request.keep_alive());
  }

  void deliver(Reply next, bool keepAlive) {
    if (!next.later) return write(std::move(next), keepAlive);
    Workers& workers = pools_.at(static_cast<std::size_t>(next.pool));
    if (workers.jobs == kWorkers + kMaxWaitingForWorkers) {
      if (next.whenBusy) return deliver(next.whenBusy(), keepAlive);
      return write({503, "too many such requests are waiting; try again\n"}, keepAlive);
    }
    ++workers.jobs;
    // The work has deadlines of its own.
    timer_.cancel();
    if (!workers.pool) workers.pool.emplace(kWorkers);
    asio::post(*workers.pool, [self = shared_from_this(), home = socket_.get_executor(), work = std::move(next.later),
                               &workers, keepAlive]() mutable {
      Reply reply;
      try {
        reply = work();
      } catch (const std::exception& failure) {
        reply = {500, fmt::format("the request failed: {}\n", failure.what())};
      }
      // The session moves along, because only the server's thread may end it.
      asio::post(home, [session = std::move(self), reply = std::move(reply), &workers, keepAlive]() mutable {
        --workers.jobs;
        session->deliver(std::move(reply), keepAlive);
      });
    });
  }

  void write(Reply reply, bool keepAlive) {
    response_ = {};
    response_.result(static_cast<unsigned>(reply.status));
    response_.set(http::field::content_type, reply.contentType);
    response_.set(http::field::cache_control, "no-store");
    response_.set("X-Content-Type-Options", "nosniff");
    for (const auto& [name, value] : reply.headers) response_.set(name, value);
    response_.keep_alive(keepAlive);
    response_.content_length(reply.body.size() + reply.more.bytes);
    if (parser_->get().method() == http::verb::head) reply = {};
    response_.body() = std::move(reply.body);
    more_ = std::move(reply.more);
    startTransfer();
    hold(response_.body().size() + more_.heldBytes);
    http::async_write(transport_, response_, [self = shared_from_this(), keepAlive](ErrorCode error, std::size_t) {
      std::string().swap(self->response_.body());
      if (!error) self->writeMore(keepAlive);
    });
  }

  void writeMore(bool keepAlive) {
    piece_.clear();
    while (piece_.size() < std::min(more_.bytes, kStreamPieceBytes)) more_.appendNext(piece_);
    more_.bytes -= std::min(more_.bytes, piece_.size());
    if (piece_.empty()) {
      std::string().swap(piece_);
      more_ = {};
      heldBytes_ = 0;
      return keepAlive ? read() : finish();
    }
    // Asio would otherwise send 64 KiB at a time.
    const auto asMuchAsItTakes = [](ErrorCode error, std::size_t) -> std::size_t { return error ? 0 : SIZE_MAX; };
    asio::async_write(transport_, asio::buffer(piece_), asMuchAsItTakes,
                      [self = shared_from_this(), keepAlive](ErrorCode error, std::size_t) {
                        if (!error) self->writeMore(keepAlive);
                      });
  }

  Stream more_;
  std::string piece_;
  std::size_t heldBytes_ = 0;
  tcp::socket socket_;
  Transport transport_{socket_};
  unsigned char firstByte_ = 0;
  bool lacksTls_ = false;
  std::optional<bool> fromOwner_;
  asio::steady_timer timer_;
  const HttpServer::Handler& handler_;
  Sessions& sessions_;
  WorkerPools& pools_;
  Sessions::iterator place_;
  boost::beast::flat_buffer buffer_;
  std::optional<http::request_parser<http::string_body>> parser_;
  http::response<http::string_body> response_;
};

class AsioServer final : public HttpServer {
 public:
  /// Throws boost::system::system_error if the address cannot be used.
  AsioServer(const Address& address, Handler handler, Certificate certificate)
      : handler_(std::move(handler)),
        certificate_(std::move(certificate)),
        acceptor_(context_, tcp::endpoint(asio::ip::make_address(address.host), address.port)),
        pause_(context_),
        address_{address.host, acceptor_.local_endpoint().port()} {
    accept();
    thread_ = std::jthread([this] { context_.run(); });
  }
  ~AsioServer() override { context_.stop(); }

  [[nodiscard]] Address address() const override { return address_; }

 private:
  void accept() {
    acceptor_.async_accept([this](ErrorCode error, tcp::socket socket) {
      if ((error || sessions_.size() >= kMaxConnections) && !sessions_.empty()) sessions_.front()->close();
      if (!error) {
        // A reply can be several writes, and the last must not wait for an acknowledgement.
        std::ignore = socket.set_option(tcp::no_delay(true), error);
        const auto session = std::make_shared<Session>(std::move(socket), handler_, sessions_, pools_);
        certificate_ ? session->acceptTls(certificate_()) : session->read();
        return accept();
      }
      // Out of descriptors, accepting again at once would spin.
      pause_.expires_after(100ms);
      pause_.async_wait([this](ErrorCode) { accept(); });
    });
  }

  Handler handler_;
  Certificate certificate_;
  // Before the context, whose destruction ends the sessions.
  Sessions sessions_;
  asio::io_context context_{1};
  tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  Address address_;
  WorkerPools pools_;
  std::jthread thread_;
};

}  // namespace

Result<std::unique_ptr<HttpServer>> HttpServer::start(const Address& address, Handler handler,
                                                      Certificate certificate) {
  try {
    return std::unique_ptr<HttpServer>(
        std::make_unique<AsioServer>(address, std::move(handler), std::move(certificate)));
  } catch (const boost::system::system_error& error) {
    return invalid("cannot listen on {}: {}; choose another --http-address", address.text(), error.code().message());
  }
}

}  // namespace gpumuster::net
