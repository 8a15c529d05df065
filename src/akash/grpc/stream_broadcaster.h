#pragma once

#include <grpcpp/grpcpp.h>

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

namespace gpumuster::akash {

/// An encoded gRPC message. Its bulk is shared by all who are sent it.
struct EncodedMessage {
  std::string head;
  std::shared_ptr<const std::string> bulk;
};

/// The calls and streams that a gRPC server is writing to. Each of a stream's messages replaces the last, so a client
/// that does not read costs no thread, and holds on to one message. If such clients together hold more than
/// kMaxHeldBytes, the one that has been stuck longest is cancelled. It must outlive the gRPC server. Thread-safe.
class StreamBroadcaster {
 public:
  /// For each topic.
  static constexpr std::size_t kMaxStreams = 256;
  static constexpr std::size_t kMaxUnreadReplies = 256;
  static constexpr std::size_t kMaxHeldBytes = 64 << 20;

  /// These two give reactors for gRPC to own. A stream is sent nothing until the next send().
  grpc::ServerUnaryReactor* reply(grpc::CallbackServerContext& context, const EncodedMessage& message,
                                  grpc::ByteBuffer& out);
  grpc::ServerWriteReactor<grpc::ByteBuffer>* subscribe(grpc::CallbackServerContext& context, int topic);

  /// Gives the message to each stream of the topic that has not been given this very one.
  void send(int topic, const std::shared_ptr<const EncodedMessage>& message);
  void endStreams(const grpc::Status& status);
  [[nodiscard]] bool hasStreams() const;

 private:
  class UnaryCall;
  class Stream;

  struct Write {
    grpc::CallbackServerContext* context;
    /// Null once it has been cancelled.
    std::shared_ptr<const std::string> bulk;
    /// The connection that a call's reply goes to. A stream's message has none.
    std::optional<std::string> caller;

    void cancel();
  };
  /// The oldest first.
  using Writes = std::list<Write>;

  Writes::iterator begin(Write write);
  /// Cancels the oldest reply of the connection that has most, so that one client's flood costs no other its reply.
  void makeRoomForReply();
  void limitHeldBytes();

  mutable std::mutex mutex_;
  std::map<int, std::set<Stream*>> streams_;
  Writes writes_;
};

}  // namespace gpumuster::akash
