#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "model/health.h"

namespace gpumuster::health {

/// Turns a series of diagnoses of one machine into one that changes only when its health does:
/// - A fault keeps its first words and its time, though the readings move.
/// - Some warnings become failures when they last.
/// - A finding ends only after as many samples without it as its code states.
/// - A fault that cannot be looked at again stays.
class FindingDebouncer {
 public:
  /// `localSample` changes with each new set of readings. `isUnseen` picks the earlier faults of which those say
  /// nothing.
  void settle(std::vector<Finding>& findings, const std::vector<Finding>& earlier,
              FunctionRef<bool(const Finding&)> isUnseen, WallTime localSample, WallTime now);

 private:
  /// For each such fault, by code and card, the looks that have lacked it.
  std::map<std::pair<std::string, CardId>, std::vector<WallTime>> absences_;
};

}  // namespace gpumuster::health
