#pragma once

#include <cstdint>
#include <random>

#include "base/time.h"

namespace gpumuster::simulation {

/// All of a run's randomness. It uses no standard distribution, since those differ between libraries.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t any() { return engine_(); }
  std::size_t below(std::size_t count) { return any() % count; }
  bool percent(std::size_t chance) { return chance > 0 && below(100) < chance; }
  Duration between(Duration shortest, Duration longest) {
    return shortest + Duration(below(static_cast<std::size_t>((longest - shortest).count()) + 1));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace gpumuster::simulation
