#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "repair/faults.h"

namespace gpumuster::repair {

/// What an eviction would harm. Each is a word for --repair-evicts.
constexpr auto kHarms = std::to_array<std::string_view>({"no-controller", "local-data", "akash-lease"});
/// An Occupant's hindrance besides those: it holds a GPU, and has come in spite of the cordon, so it would come again.
constexpr std::string_view kIgnoresCordon = "ignores-cordon";

/// A pod that has to leave.
struct Occupant {
  Shared<Pod> pod;
  /// Why it is not evicted; empty if it is.
  std::string_view hindrance;
  /// It holds a failed card, or may.
  bool isOnCard = false;
};

struct Occupants {
  /// Otherwise they are all that a drain takes.
  bool isPartial = false;
  std::vector<Occupant> pods;

  /// While one pod is waited for, only those that have lost their card anyway.
  [[nodiscard]] std::vector<Shared<Pod>> toEvict() const;
  /// "3 pods, of which 1 is kept for local-data". It names none.
  [[nodiscard]] std::string summary() const;
};

/// Those that must have left before `action` is taken for those cards. `cordonedAt` is when the repair began.
Occupants occupantsFor(const Situation& situation, StepKind action, const std::vector<CardId>& cards,
                       WallTime cordonedAt);

}  // namespace gpumuster::repair
