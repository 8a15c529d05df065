#include "health/coverage.h"

#include "model/repair_json.h"

namespace gpumuster::health {

void noteCoverage(const HealthSection& before, const Node& node, WallTime heardUntil, bool hasLapsed, WallTime now,
                  HealthSection& health) {
  const WallTime second = std::chrono::ceil<std::chrono::seconds>(now);
  const bool hasRebooted = !before.log.bootId.empty() && before.log.bootId != health.log.bootId;
  // Repair reboots only a node that it has drained, and only through a daemon that runs.
  const auto repair = hasRebooted ? repairOf(node) : std::nullopt;
  const bool isByRepair = repair && repair->step().kind == StepKind::Reboot && repair->bootId == before.log.bootId;
  const bool isUnwatched = hasRebooted ? hasLapsed && !isByRepair
                                       : health.log.gapUntil != before.log.gapUntil && health.log.gapUntil > heardUntil;
  health.rebootedBy = hasRebooted ? second : before.rebootedBy;
  health.unwatchedUntil = isUnwatched ? second : before.unwatchedUntil;
}

}  // namespace gpumuster::health
