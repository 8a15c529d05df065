#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/time.h"

namespace gpumuster::simulation {

/// Once faults have stopped, everything must be right again within this.
constexpr Duration kHealingBound = 3min;

struct Outcome {
  /// Empty if every check held.
  std::string failure;
  Duration timeToHeal{0};
  /// How often each kind of fault struck.
  std::map<std::string, std::int64_t, std::less<>> faults;
  /// Of the time and content of every write.
  std::size_t digest = 0;
};

/// Runs two controllers and three nodes through the troubles that the seed chooses. With `traces`, it prints them and
/// all that the programs log and write.
Outcome run(std::uint64_t seed, bool traces);

/// The same for repair: four nodes, whose cards fail. Once faults have stopped, each must come to rest within this.
constexpr Duration kRestingBound = 20min;
Outcome runRepairs(std::uint64_t seed, bool traces);

}  // namespace gpumuster::simulation
