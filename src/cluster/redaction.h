#pragma once

#include <string>
#include <string_view>

#include "model/objects.h"

namespace gpumuster::cluster {

/// The object as JSON on one line, with its kind, and with only the fields that gpumuster reads. That is a list of what
/// to keep, so environments, commands, images and unknown annotations are never in it. Empty if it is not JSON.
std::string redact(ObjectKind kind, std::string_view object);

}  // namespace gpumuster::cluster
