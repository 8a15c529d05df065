#pragma once

#include <algorithm>

#include "base/time.h"

namespace gpumuster {

/// Allows a burst of turns, and after that one for each `spacing`.
class TokenBucket {
 public:
  TokenBucket(int burst, Duration spacing) : burst_(burst), spacing_(spacing) {}

  /// Zero if there is a turn now.
  [[nodiscard]] Duration timeUntilTurn(Instant now) const {
    return std::max<Duration>(credit_ - now - (burst_ - 1) * spacing_, 0ms);
  }

  bool take(Instant now) {
    if (timeUntilTurn(now) > 0ms) return false;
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
