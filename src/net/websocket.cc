#include "net/websocket.h"

#include <boost/asio/io_context.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

namespace gpumuster::net {
namespace {

namespace asio = boost::asio;
namespace websocket = boost::beast::websocket;
using ErrorCode = boost::system::error_code;

// A Connection as the blocking stream that Beast expects, under the names that it expects.
class BlockingStream {
 public:
  using executor_type = asio::io_context::executor_type;

  BlockingStream(Connection connection, Deadline deadline)
      : connection_(std::move(connection)), deadline_(std::move(deadline)) {}

  /// Beast wants one, but runs nothing on it.
  executor_type get_executor() { return context_.get_executor(); }

  template <class Buffers>
  std::size_t read_some(const Buffers& buffers, ErrorCode& error) {
    const asio::mutable_buffer first = boost::beast::buffers_front(buffers);
    const auto count = first.size() == 0
                           ? std::size_t{0}
                           : connection_.readSome({static_cast<char*>(first.data()), first.size()}, deadline_);
    error = !count ? fail(count.error()) : *count == 0 && first.size() != 0 ? asio::error::eof : ErrorCode();
    return count.value_or(0);
  }

  template <class Buffers>
  std::size_t write_some(const Buffers& buffers, ErrorCode& error) {
    std::string bytes(asio::buffer_size(buffers), '\0');
    asio::buffer_copy(asio::buffer(bytes), buffers);
    const auto written = connection_.write(bytes, deadline_);
    error = written ? ErrorCode() : fail(written.error());
    return written ? bytes.size() : 0;
  }

  /// The forms that throw are required to exist, and are never called.
  template <class Buffers>
  std::size_t read_some(const Buffers& buffers);
  template <class Buffers>
  std::size_t write_some(const Buffers& buffers);

  [[nodiscard]] Error explain(const ErrorCode& error) const {
    return failure_.value_or(unavailable("{}", error.message()));
  }

  friend void teardown(boost::beast::role_type /*role*/, BlockingStream& /*stream*/, ErrorCode& error) { error = {}; }
  friend void beast_close_socket(BlockingStream& /*stream*/) {}

 private:
  ErrorCode fail(const Error& error) {
    failure_ = error;
    return asio::error::connection_aborted;
  }

  asio::io_context context_{1};
  Connection connection_;
  Deadline deadline_;
  std::optional<Error> failure_;
};

}  // namespace

Result<HttpResponse> readWebSocket(const HttpClient& client, const HttpRequest& request,
                                   FunctionRef<Result<>(std::string_view)> onMessage, const Deadline& deadline) {
  for (const auto& [name, value] : request.headers) {
    if (value.find_first_of("\r\n") != std::string::npos) return invalid("the {} header holds a line break", name);
  }
  Connection connection = TRY(client.connect(deadline));
  websocket::stream<BlockingStream, false> socket(std::move(connection), deadline);
  socket.set_option(websocket::stream_base::decorator([&request](websocket::request_type& upgrade) {
    upgrade.set("User-Agent", "gpumuster/" GPUMUSTER_VERSION);
    for (const auto& [name, value] : request.headers) upgrade.insert(name, value);
  }));

  ErrorCode error;
  websocket::response_type reply;
  socket.handshake(reply, client.endpoint().url.address.text(), request.target, error);
  if (error == websocket::error::upgrade_declined)
    return HttpResponse{.status = static_cast<int>(reply.result_int()), .body = reply.body()};
  if (error) return socket.next_layer().explain(error);
  for (boost::beast::flat_buffer message; socket.read(message, error), !error; message.clear()) {
    TRY(onMessage({static_cast<const char*>(message.data().data()), message.size()}));
  }
  // Some servers hang up without a close frame, or before the answer to theirs. The messages show what is complete.
  if (deadline.passed()) return socket.next_layer().explain(error);
  if (error == websocket::error::message_too_big) return unavailable("a message is larger than the limit of 16MiB");
  return HttpResponse{.status = 101};
}

}  // namespace gpumuster::net
