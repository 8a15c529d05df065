#pragma once

#include <string>
#include <vector>

#include "repair/occupants.h"

namespace gpumuster::repair {

struct PlannedStep {
  enum class State : std::uint8_t { Done, Current, Next };

  StepKind kind = StepKind::Cordon;
  State state = State::Next;
  /// Null unless it has begun.
  std::optional<WallTime> at;
  std::string detail;
  std::string result;
};

/// A node's repair so far, and how it goes on if each step succeeds. For a node that is held or not in repair, that is
/// what a request would begin.
struct Preview {
  std::vector<PlannedStep> steps;
  /// Those that have yet to leave.
  Occupants occupants;
};

/// Below the level Drain, it shows what the level Reboot would do.
Preview previewOf(const Situation& situation);

}  // namespace gpumuster::repair
