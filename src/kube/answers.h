#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/json_splitter.h"
#include "kube/protobuf/to_json.h"

// Cutting the API server's long answers into objects, as they arrive in pieces of any size. A server that is asked for
// protobuf may send JSON, so the first byte decides. Either way the objects come out as JSON.
namespace gpumuster::kube {

class ListSplitter {
 public:
  using Receiver = json::Splitter::Receiver;

  /// `onList` gets the list without its items. An error from either ends the stream.
  ListSplitter(protobuf::Schema schema, const Receiver& onItem, const Receiver& onList)
      : schema_(schema), onItem_(onItem), onList_(onList), json_(onItem, onList) {}

  Result<> feed(std::string_view piece);
  /// Fails if the list is not whole.
  [[nodiscard]] Result<> finish() const;

 private:
  /// Takes one field, or the head of the list, from the start of `rest`. Gives its size, or zero if it is not whole.
  Result<std::size_t> take(std::string_view rest);

  protobuf::Schema schema_;
  Receiver onItem_;
  Receiver onList_;
  json::Splitter json_;
  std::optional<bool> isProtobuf_;
  std::string pending_;
  bool hasMagic_ = false;
  /// Of the list; null until it has begun within the envelope.
  std::optional<std::uint64_t> bytesLeft_;
};

class EventSplitter {
 public:
  using Receiver = std::function<Result<>(const protobuf::Event&)>;

  /// An event that cannot be read is given without a type.
  EventSplitter(protobuf::Schema schema, const Receiver& onEvent);

  Result<> feed(std::string_view piece);
  /// Fails if the stream stopped inside an event.
  [[nodiscard]] Result<> finish() const;

 private:
  protobuf::Schema schema_;
  Receiver onEvent_;
  json::Splitter json_;
  std::optional<bool> isProtobuf_;
  std::string pending_;
};

}  // namespace gpumuster::kube
