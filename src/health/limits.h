#pragma once

#include <cstdint>

namespace gpumuster::health {

/// The operator's choices.
struct Limits {
  /// For a card whose own limits no source knows.
  double fallbackCelsius = 80;
  /// Of a machine that has any GPU. Zero is no expectation.
  std::int64_t cards = 0;
  std::int64_t activePorts = 0;
  double portGigabits = 0;
};

}  // namespace gpumuster::health
