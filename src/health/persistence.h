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
/// - Heat and power come and go, so those faults end only after three looks without them.
/// - A fault that cannot be looked at again stays.
class Persistence {
 public:
  /// `look` changes with each new set of readings. `isUnseen` picks the earlier faults of which those say nothing.
  void settle(std::vector<Fault>& faults, const std::vector<Fault>& earlier, FunctionRef<bool(const Fault&)> isUnseen,
              WallTime look, WallTime now);

 private:
  /// For each such fault, by code and card, the looks that have lacked it.
  std::map<std::pair<std::string, CardId>, std::vector<WallTime>> absences_;
};

}  // namespace gpumuster::health
