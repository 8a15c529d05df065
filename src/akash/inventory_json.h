#pragma once

#include <string>

#include "akash/inventory.h"

namespace gpumuster::akash {

/// The answer to GET /v1/inventory, with the keys, order and nulls of Akash's operator.
std::string renderInventory(const Inventory& inventory, bool pretty);

}  // namespace gpumuster::akash
