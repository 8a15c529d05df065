#pragma once

#include <optional>
#include <vector>

#include "fit/bins.h"

namespace gpumuster::fit {

struct Packing {
  /// Null if the budget ran out.
  std::optional<bool> fits;
  /// On true.
  std::vector<Allocation> allocations;
  /// On false: items that do not fit together even with the others gone.
  std::vector<std::size_t> conflict;
};

/// Complete: false is a proof. What one greedy pass decides is decided on any budget.
Packing pack(const Bins& bins, const std::vector<Item>& items, Budget& budget);

}  // namespace gpumuster::fit
