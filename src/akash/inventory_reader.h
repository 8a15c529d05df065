#pragma once

#include <optional>
#include <string_view>

#include "akash/inventory.h"

namespace gpumuster::akash {

/// A provider's GetStatus, or an operator's QueryCluster or /v1/inventory, as JSON in either spelling. Null if the
/// text is something else. An allocatable of -1 becomes the largest quantity.
Result<std::optional<Inventory>> readInventory(std::string_view text);

}  // namespace gpumuster::akash
