#pragma once

#include <optional>
#include <string>

#include "base/function_ref.h"
#include "model/fleet.h"

// The bounds on all repairs together.
namespace gpumuster::repair {

/// Failures that begin within this time of each other have come together.
constexpr Duration kTogether = 10min;

/// A number of nodes, or a percentage of those that report GPUs.
struct Bound {
  std::int64_t amount = 1;
  bool isPercent = false;

  static Result<Bound> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

/// A controller's flags.
struct Options {
  /// Without its limits, which follow.
  RepairPolicy policy;
  Bound atOnce{2};
  Bound inTotal{10, true};
  Bound stopAt{10, true};

  /// A percentage is rounded up, and stops nothing below three nodes.
  [[nodiscard]] RepairPolicy policyFor(std::int64_t gpuNodes) const;
  /// Whether that is this policy, for a fleet of some size.
  [[nodiscard]] bool lieBehind(const RepairPolicy& stored) const;
};

/// Empty if the node can have one.
std::string whyNoSlot(const RepairBudget& budget, const std::string& node);
/// In place of any that the node has.
RepairBudget withSlot(RepairBudget budget, const RepairSlot& slot);
std::string describeStop(const RepairBudget& budget);

/// The budget as it should be: with the policy, a slot for each repair that is or may be under way, and the stop if too
/// many nodes have failed together. The fleet may lag, so `isGone` must ask the server whether a slot's Node has gone.
RepairBudget reviewed(RepairBudget budget, const Options& options, const Fleet& fleet,
                      FunctionRef<bool(const RepairSlot&)> isGone, WallTime now);

/// The stored one if a controller keeps it, and otherwise one whose level is Off.
RepairBudget budgetIn(const Fleet& fleet, WallTime now);

}  // namespace gpumuster::repair
