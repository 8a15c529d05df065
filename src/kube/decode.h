#pragma once

#include <optional>
#include <string_view>

#include "kube/kinds/metadata.h"
#include "model/objects.h"

namespace gpumuster::kube {

/// Reads the fields in use from an object's JSON. Errors name the object and the field.
/// A NodeReport whose `spec` is malformed is not an error: it comes back saying so.
Result<Object> decodeObject(ObjectKind kind, std::string_view object);

/// Null for the kinds that gpumuster does not read.
std::optional<ObjectKind> objectKindOf(const Identity& identity);

}  // namespace gpumuster::kube
