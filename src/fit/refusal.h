#pragma once

#include "fit/answer.h"
#include "fit/near_misses.h"

namespace gpumuster::fit {

/// Demands that do not fit together, from which none can be dropped as far as the budget could tell.
struct Conflict {
  /// Indexes of the demands. The last is the one that is said not to fit.
  std::vector<std::size_t> members;
  std::vector<Demand> demands;
  std::optional<StorageShortage> shortage;
  /// For the last, with the others placed.
  std::vector<Miss> nearest;
};

/// `failed` is the attempt that refused `demands`.
Conflict isolateConflict(PlacementProblem& problem, const std::vector<Demand>& demands, const Attempt& failed,
                         Budget& budget);

Reason explainConflict(PlacementProblem& problem, const Conflict& conflict, Budget& budget);

/// An attempt that may use only a share of the budget, because many are to be made.
Attempt tryBriefly(PlacementProblem& problem, const std::vector<Demand>& demands, Budget& budget);

}  // namespace gpumuster::fit
