#pragma once

#include <algorithm>

#include "base/time.h"

namespace gpumuster {

/// Allows a burst of turns, and after that one for each `spacing`.
class Allowance {
 public:
  Allowance(int burst, Duration spacing) : burst_(burst), spacing_(spacing) {}

  bool take(Instant now) {
    if (credit_ - now > (burst_ - 1) * spacing_) return false;
    credit_ = std::max(credit_, now) + spacing_;
    return true;
  }

 private:
  int burst_;
  Duration spacing_;
  /// Runs ahead of the clock by one spacing for each recent turn.
  Instant credit_;
};

}  // namespace gpumuster
