#include "kube/answers.h"

#include <algorithm>
#include <protozero/varint.hpp>

#include "base/json_reader.h"

namespace gpumuster::kube {
namespace {

constexpr std::size_t kMostBytes = json::Splitter::kMaxTextBytes;
// The keys of field 1 and of field 2, when they have a length. The second is the envelope's list, and the list's item.
constexpr std::uint64_t kFirstField = 1 << 3 | 2;
constexpr std::uint64_t kSecondField = 2 << 3 | 2;

// Null if it is not whole yet.
Result<std::optional<std::uint64_t>> takeVarint(std::string_view& rest) {
  const char* next = rest.data();
  try {
    const std::uint64_t value = protozero::decode_varint(&next, rest.data() + rest.size());
    rest.remove_prefix(static_cast<std::size_t>(next - rest.data()));
    return std::optional(value);
  } catch (const protozero::end_of_buffer_exception&) {
    return std::optional<std::uint64_t>();
  } catch (const protozero::exception& error) {
    return invalid("malformed protobuf: {}", error.what());
  }
}

// Gives `take` what has arrived, until it takes nothing. The rest waits for the next piece.
Result<> consume(std::string& pending, std::string_view piece,
                 FunctionRef<Result<std::size_t>(std::string_view)> take) {
  std::string_view rest = pending += piece;
  while (!rest.empty()) {
    const std::size_t taken = TRY(take(rest));
    if (taken == 0) break;
    rest.remove_prefix(taken);
  }
  pending.erase(0, pending.size() - rest.size());
  return {};
}

protobuf::Event readJsonEvent(std::string_view text) {
  protobuf::Event event;
  const auto parsed = json::read(text, [&](json::Value root) {
    root.fields([&](std::string_view key, json::Value value) {
      if (key == "type") event.type = value.text();
      if (key == "object") event.object = value.rawObject();
    });
  });
  return parsed ? event : protobuf::Event();
}

}  // namespace

Result<std::size_t> ListSplitter::take(std::string_view rest) {
  if (!hasMagic_) {
    hasMagic_ = rest.starts_with(protobuf::kMagic);
    if (!hasMagic_ && rest.size() >= protobuf::kMagic.size()) return invalid("it is neither JSON nor protobuf");
    return hasMagic_ ? protobuf::kMagic.size() : 0;
  }
  std::string_view body = rest;
  const auto key = TRY(takeVarint(body));
  if (!key) return 0;
  const auto length = TRY(takeVarint(body));
  if (!length) return 0;
  const std::size_t head = rest.size() - body.size();
  if (!bytesLeft_ && key == kSecondField) {
    bytesLeft_ = length;
    return head;
  }
  const std::uint64_t left = bytesLeft_.value_or(0);
  if (*key % 8 != 2 || *length > kMostBytes || (left > 0 && head + *length > left))
    return invalid("malformed protobuf: a list has a field that cannot be");
  if (body.size() < *length) return 0;
  const std::size_t size = head + *length;
  if (left == 0) return size;
  bytesLeft_ = left - size;
  if (key != kFirstField && key != kSecondField) return size;
  const std::string text = TRY(key == kFirstField ? protobuf::toJson(rest.substr(0, size), protobuf::listSchema())
                                                  : protobuf::toJson(body.substr(0, *length), schema_));
  TRY((key == kFirstField ? onList_ : onItem_)(text));
  return size;
}

Result<> ListSplitter::feed(std::string_view piece) {
  if (!isProtobuf_ && !piece.empty()) isProtobuf_ = !schema_.empty() && piece.front() == protobuf::kMagic.front();
  if (isProtobuf_ != true) return json_.feed(piece);
  return consume(pending_, piece, [&](std::string_view rest) { return take(rest); });
}

Result<> ListSplitter::finish() const {
  if (isProtobuf_ != true) return json_.finish();
  return bytesLeft_ == 0U && pending_.empty() ? Result<>() : invalid("the list ends early");
}

EventSplitter::EventSplitter(protobuf::Schema schema, const Receiver& onEvent)
    : schema_(schema),
      onEvent_(onEvent),
      json_([](std::string_view) -> Result<> { return unavailable("a watch was answered with a list"); },
            [onEvent](std::string_view text) { return onEvent(readJsonEvent(text)); }) {}

Result<> EventSplitter::feed(std::string_view piece) {
  // Each event follows its size in four bytes, of which the first is zero below 16 MiB.
  constexpr std::size_t kHead = 4;
  if (!isProtobuf_ && !piece.empty()) isProtobuf_ = !schema_.empty() && piece.front() == '\0';
  if (isProtobuf_ != true) return json_.feed(piece);
  return consume(pending_, piece, [&](std::string_view rest) -> Result<std::size_t> {
    if (rest.size() < kHead) return 0;
    std::size_t size = 0;
    for (const char byte : rest.substr(0, kHead)) size = size << 8 | static_cast<unsigned char>(byte);
    if (size > kMostBytes) return Error{ErrorKind::Expired, "an event is too large"};
    if (rest.size() < kHead + size) return 0;
    TRY(onEvent_(protobuf::readEvent(rest.substr(kHead, size), schema_).value_or(protobuf::Event())));
    return kHead + size;
  });
}

Result<> EventSplitter::finish() const {
  if (isProtobuf_ != true) return json_.finish();
  return pending_.empty() ? Result<>() : invalid("an event ends early");
}

}  // namespace gpumuster::kube
