#include "node/grpc_call.h"

#include <nghttp2/nghttp2.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/descriptor.h"
#include "base/text.h"

namespace gpumuster::node {
namespace {

// A flag for compression, and the length in four bytes.
constexpr std::size_t kMessageHeaderBytes = 5;

struct Exchange {
  Descriptor socket;
  std::string body;
  std::string status;
  std::string message;
  bool closed = false;
};

Exchange& exchangeOf(void* pointer) { return *static_cast<Exchange*>(pointer); }
std::string_view textOf(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

Result<Descriptor> connectTo(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1, slash + 1);
  Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (chdir(path.substr(0, slash + 1).c_str()) != 0 ||
      connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return unavailable("cannot connect to {}: {}", path, errnoText(errno));
  return connection;
}

using Http2Session = std::unique_ptr<nghttp2_session, decltype(&nghttp2_session_del)>;

Http2Session sessionFor(Exchange& exchange) {
  nghttp2_session_callbacks* callbacks = nullptr;
  if (nghttp2_session_callbacks_new(&callbacks) != 0) return {nullptr, nghttp2_session_del};
  nghttp2_session_callbacks_set_send_callback(
      callbacks, [](nghttp2_session*, const std::uint8_t* data, std::size_t size, int, void* self) {
        const ssize_t sent = send(exchangeOf(self).socket.get(), data, size, MSG_NOSIGNAL);
        return sent < 0 ? ssize_t{NGHTTP2_ERR_CALLBACK_FAILURE} : sent;
      });
  nghttp2_session_callbacks_set_on_header_callback(
      callbacks, [](nghttp2_session*, const nghttp2_frame*, const std::uint8_t* name, std::size_t nameSize,
                    const std::uint8_t* value, std::size_t valueSize, std::uint8_t, void* self) {
        if (textOf(name, nameSize) == "grpc-status") exchangeOf(self).status = textOf(value, valueSize);
        if (textOf(name, nameSize) == "grpc-message") exchangeOf(self).message = textOf(value, valueSize);
        return 0;
      });
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
      callbacks,
      [](nghttp2_session*, std::uint8_t, std::int32_t, const std::uint8_t* data, std::size_t size, void* self) {
        exchangeOf(self).body += textOf(data, size);
        return 0;
      });
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks,
                                                         [](nghttp2_session*, std::int32_t, std::uint32_t, void* self) {
                                                           exchangeOf(self).closed = true;
                                                           return 0;
                                                         });
  nghttp2_session* session = nullptr;
  nghttp2_session_client_new(&session, callbacks, &exchange);
  nghttp2_session_callbacks_del(callbacks);
  return {session, nghttp2_session_del};
}

bool submitEmptyRequest(nghttp2_session* session, std::string_view method) {
  const auto header = [](std::string_view name, std::string_view value) {
    const auto bytes = [](std::string_view text) {
      return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    };
    return nghttp2_nv{bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
  };
  const std::array headers{header(":method", "POST"),
                           header(":scheme", "http"),
                           header(":path", method),
                           header(":authority", "localhost"),
                           header("content-type", "application/grpc"),
                           header("te", "trailers")};
  const auto readBody = [](nghttp2_session*, std::int32_t, std::uint8_t* buffer, std::size_t room, std::uint32_t* flags,
                           nghttp2_data_source*, void*) -> ssize_t {
    if (room < kMessageHeaderBytes) return NGHTTP2_ERR_CALLBACK_FAILURE;
    std::fill_n(buffer, kMessageHeaderBytes, 0);
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    return kMessageHeaderBytes;
  };
  const nghttp2_data_provider body{{}, readBody};
  return nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, nullptr, 0) == 0 &&
         nghttp2_submit_request(session, nullptr, headers.data(), headers.size(), &body, nullptr) > 0;
}

}  // namespace

Result<std::string> callGrpc(const std::string& socketPath, std::string_view method) {
  Exchange exchange{TRY(connectTo(socketPath))};
  const Http2Session session = sessionFor(exchange);
  if (!session || !submitEmptyRequest(session.get(), method)) return unavailable("out of memory");
  std::array<std::uint8_t, 64 << 10> buffer;
  while (!exchange.closed) {
    const ssize_t size =
        nghttp2_session_send(session.get()) == 0 ? recv(exchange.socket.get(), buffer.data(), buffer.size(), 0) : 0;
    if (size <= 0) return unavailable("{} closed the connection before it had answered", socketPath);
    if (nghttp2_session_mem_recv(session.get(), buffer.data(), static_cast<std::size_t>(size)) < 0 ||
        (!exchange.closed && nghttp2_session_want_read(session.get()) == 0))
      return unavailable("{} does not speak gRPC", socketPath);
    if (exchange.body.size() > kMaxGrpcReplyBytes)
      return unavailable("the answer is larger than {}", formatBytes(kMaxGrpcReplyBytes));
  }
  if (exchange.status != "0")
    return unavailable("the call failed with gRPC status {}: {}", exchange.status.empty() ? "none" : exchange.status,
                       exchange.message);

  std::size_t announced = 0;
  for (const char byte : exchange.body.substr(0, kMessageHeaderBytes))
    announced = announced << 8 | static_cast<std::uint8_t>(byte);
  if (exchange.body.size() != kMessageHeaderBytes + announced)
    return unavailable("the answer is cut short or compressed");
  return std::move(exchange.body.erase(0, kMessageHeaderBytes));
}

}  // namespace gpumuster::node
