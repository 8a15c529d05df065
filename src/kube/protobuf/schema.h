#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "model/object.h"

// The fields in use of the kinds that are read as protobuf. Kubernetes never gives a field's number to another.
namespace gpumuster::kube::protobuf {

struct Field {
  enum class Type : std::uint8_t {
    Text,
    Integer,
    Flag,
    Time,
    Quantity,
    TextMap,
    QuantityMap,
    Message,
    /// A message whose fields are its parent's in JSON.
    Inline,
    /// A message whose one field is JSON.
    Json,
  };

  std::uint32_t number;
  std::string_view name;
  Type type = Type::Text;
  bool isRepeated = false;
  /// Of a message.
  const Field* members = nullptr;
  std::size_t memberCount = 0;
};

/// In the order that they have in JSON.
using Schema = std::span<const Field>;

/// Empty for a kind that is only read as JSON.
Schema schemaOf(ObjectKind kind);
/// Of a list, without its items.
Schema listSchema();
/// Of a refusal.
Schema statusSchema();

}  // namespace gpumuster::kube::protobuf
