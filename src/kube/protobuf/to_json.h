#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "kube/protobuf/schema.h"

// Protobuf becomes the JSON that the server would have sent for the fields in use, so each kind has one decoder.
namespace gpumuster::kube::protobuf {

/// What each of the API server's messages begins with, but for a watch's events.
constexpr std::string_view kMagic{"k8s\0", 4};

/// The schema's fields as one object. Empty texts and false flags are left out, and integers never are.
Result<std::string> toJson(std::string_view message, Schema schema);
/// The same for a message in the API server's envelope.
Result<std::string> unwrapToJson(std::string_view envelope, Schema schema);

struct Event {
  std::string type;
  /// As JSON. That of an ERROR is a Status.
  std::string object;
};

Result<Event> readEvent(std::string_view frame, Schema schema);

}  // namespace gpumuster::kube::protobuf
