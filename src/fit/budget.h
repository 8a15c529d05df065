#pragma once

#include <cstdint>

namespace gpumuster::fit {

/// Work that may still be done, in looks at one host or card. It is not time, so an answer is the same on every
/// machine.
struct Budget {
  std::int64_t steps = 0;

  void spend(std::size_t count) { steps -= static_cast<std::int64_t>(count); }
  [[nodiscard]] bool isSpent() const { return steps < 0; }
};

}  // namespace gpumuster::fit
