#pragma once

#include <optional>
#include <vector>

#include "fit/bins.h"

namespace gpumuster::fit {

/// Places each batch at the first candidates that have room, and never moves anything. If that fails it changes
/// nothing.
bool placeGreedily(const Item& item, std::size_t index, Bins& bins, std::vector<Allocation>& allocations,
                   Budget& budget);

/// Tries every way to place the items, short of those that are symmetric to others or that a bound rules out.
/// On true, `bins` and `allocations` hold the way; otherwise they are as they were. Null if the budget ran out.
std::optional<bool> searchAll(const std::vector<Item>& items, Bins& bins, std::vector<Allocation>& allocations,
                              Budget& budget);

}  // namespace gpumuster::fit
