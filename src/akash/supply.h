#pragma once

#include "akash/inventory.h"
#include "fit/supply.h"

namespace gpumuster::akash {

/// The fleet's nodes, and those that only the inventory has. `earlier`, if made with the same settings, saves the work
/// for nodes that have not changed, and so does the fleet's `ledger`.
fit::Supply supplyOf(const Fleet& fleet, const Settings& settings, const Inventory* inventory = nullptr,
                     const fit::Supply* earlier = nullptr, Shared<ledger::Ledger> ledger = nullptr);

}  // namespace gpumuster::akash
