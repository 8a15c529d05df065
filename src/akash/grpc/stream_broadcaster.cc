#include "akash/grpc/stream_broadcaster.h"

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>
#include <string_view>
#include <utility>

namespace gpumuster::akash {
namespace {

grpc::ByteBuffer bufferOf(const EncodedMessage& message) {
  using Holder = std::shared_ptr<const std::string>;
  const std::array slices{grpc::Slice(message.head),
                          grpc::Slice(
                              const_cast<char*>(message.bulk->data()), message.bulk->size(),
                              [](void* holder) { delete static_cast<Holder*>(holder); }, new Holder(message.bulk))};
  return {slices.data(), slices.size()};
}

}  // namespace

class StreamBroadcaster::UnaryCall final : public grpc::ServerUnaryReactor {
 public:
  UnaryCall(StreamBroadcaster& owner, Writes::iterator write) : owner_(owner), write_(write) {
    Finish(grpc::Status::OK);
  }

  void OnDone() override {
    const std::unique_ptr<UnaryCall> self(this);
    const std::scoped_lock lock(owner_.mutex_);
    owner_.writes_.erase(write_);
  }

 private:
  StreamBroadcaster& owner_;
  Writes::iterator write_;
};

// Its fields are guarded by the owner's mutex.
class StreamBroadcaster::Stream final : public grpc::ServerWriteReactor<grpc::ByteBuffer> {
 public:
  Stream(StreamBroadcaster& owner, grpc::CallbackServerContext& context, int topic)
      : owner_(owner), context_(context), topic_(topic) {}

  void offer(const std::shared_ptr<const EncodedMessage>& message) {
    unsent_ = unsent_ || latest_ != message;
    latest_ = message;
    advance();
  }

  void end(const grpc::Status& status) {
    if (!ending_) ending_ = status;
    advance();
  }

  void OnWriteDone(bool ok) override {
    const std::scoped_lock lock(owner_.mutex_);
    if (write_) owner_.writes_.erase(*write_);
    write_.reset();
    buffer_.Clear();
    ok ? advance() : end(grpc::Status::CANCELLED);
  }

  void OnCancel() override {
    const std::scoped_lock lock(owner_.mutex_);
    end(grpc::Status::CANCELLED);
  }

  void OnDone() override {
    const std::unique_ptr<Stream> self(this);
    const std::scoped_lock lock(owner_.mutex_);
    owner_.streams_[topic_].erase(this);
  }

 private:
  void advance() {
    if (write_ || finished_) return;
    if (ending_) {
      finished_ = true;
      Finish(*ending_);
    } else if (std::exchange(unsent_, false)) {
      write_ = owner_.begin({&context_, latest_->bulk, std::nullopt});
      buffer_ = bufferOf(*latest_);
      StartWrite(&buffer_);
    }
  }

  StreamBroadcaster& owner_;
  grpc::CallbackServerContext& context_;
  const int topic_;
  std::shared_ptr<const EncodedMessage> latest_;
  bool unsent_ = false;
  std::optional<Writes::iterator> write_;
  grpc::ByteBuffer buffer_;
  std::optional<grpc::Status> ending_;
  bool finished_ = false;
};

void StreamBroadcaster::Write::cancel() {
  bulk = nullptr;
  context->TryCancel();
}

StreamBroadcaster::Writes::iterator StreamBroadcaster::begin(Write write) {
  const bool addsBytes = writes_.empty() || writes_.back().bulk != write.bulk;
  if (write.caller) makeRoomForReply();
  const auto added = writes_.insert(writes_.end(), std::move(write));
  if (addsBytes) limitHeldBytes();
  return added;
}

void StreamBroadcaster::makeRoomForReply() {
  auto replies = writes_ | std::views::filter([](const Write& one) { return one.bulk && one.caller; });
  if (std::cmp_less(std::ranges::distance(replies), kMaxUnreadReplies)) return;
  std::map<std::string_view, int> unread;
  for (const Write& one : replies) ++unread[*one.caller];
  std::ranges::max_element(replies, {}, [&](const Write& one) { return unread[*one.caller]; })->cancel();
}

void StreamBroadcaster::limitHeldBytes() {
  std::set<const std::string*> held;
  std::size_t bytes = 0;
  for (Write& one : std::views::reverse(writes_)) {
    if (!one.bulk) continue;
    bytes += held.insert(one.bulk.get()).second ? one.bulk->size() : 0;
    if (bytes > kMaxHeldBytes && &one != &writes_.back()) one.cancel();
  }
}

grpc::ServerUnaryReactor* StreamBroadcaster::reply(grpc::CallbackServerContext& context, const EncodedMessage& message,
                                                   grpc::ByteBuffer& out) {
  out = bufferOf(message);
  const std::scoped_lock lock(mutex_);
  return new UnaryCall(*this, begin({&context, message.bulk, context.peer()}));
}

grpc::ServerWriteReactor<grpc::ByteBuffer>* StreamBroadcaster::subscribe(grpc::CallbackServerContext& context,
                                                                         int topic) {
  const std::scoped_lock lock(mutex_);
  auto* stream = new Stream(*this, context, topic);
  streams_[topic].insert(stream);
  if (streams_[topic].size() > kMaxStreams)
    stream->end({grpc::StatusCode::RESOURCE_EXHAUSTED, "too many streams are open"});
  return stream;
}

void StreamBroadcaster::send(int topic, const std::shared_ptr<const EncodedMessage>& message) {
  const std::scoped_lock lock(mutex_);
  for (Stream* stream : streams_[topic]) stream->offer(message);
}

void StreamBroadcaster::endStreams(const grpc::Status& status) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [topic, streams] : streams_) {
    for (Stream* stream : streams) stream->end(status);
  }
}

bool StreamBroadcaster::hasStreams() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(streams_, [](const auto& entry) { return !entry.second.empty(); });
}

}  // namespace gpumuster::akash
