#pragma once

#include <cstdint>

#include "node/observation.h"

namespace gpumuster::simulation {

/// What keeps a machine from being read in full.
enum class Flaw : std::uint8_t { None, BusUnreadable, CardUnreadable, NvmlHangs };
constexpr std::size_t kFlaws = 4;
constexpr std::size_t kMostCards = 2;

/// A node's hardware, which outlives its daemon and its Node.
struct Machine {
  /// H100s.
  std::size_t cards = kMostCards;
  Flaw flaw = Flaw::None;

  /// What the real readers make of a sysfs tree in that state. Each tree is made and read once for all runs.
  [[nodiscard]] const node::Observation& observe() const;
};

}  // namespace gpumuster::simulation
