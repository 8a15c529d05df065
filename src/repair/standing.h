#pragma once

#include <array>
#include <optional>
#include <string>

#include "repair/faults.h"

namespace gpumuster::repair {

/// Where a node stands with repair, for people and for alerts.
struct Standing {
  /// Waiting has a failure and no repair. Overdue is past its step's deadline, so no controller is at work on it.
  enum class State : std::uint8_t { None, Waiting, Active, Overdue, Held };
  static constexpr auto kNames = std::to_array<std::string_view>({"none", "waiting", "active", "overdue", "held"});

  State state = State::None;
  std::string fault;
  /// Of a repair that is not over.
  std::optional<RepairStep> step;
  std::optional<WallTime> since;
  std::optional<WallTime> deadline;
  /// What it waits for, or why it is held.
  std::string reason;

  [[nodiscard]] std::string_view name() const { return kNames.at(static_cast<std::size_t>(state)); }
};

Standing standingOf(const Situation& situation);

}  // namespace gpumuster::repair
