#include "api/metrics/repair_metrics.h"

#include <array>
#include <map>

#include "repair/budget.h"
#include "repair/standing.h"

namespace gpumuster::api {

void writeRepairMetrics(const Fleet& fleet, NodeLedgers troubled, WallTime now, MetricsText& text) {
  const RepairBudget budget = repair::budgetIn(fleet, now);
  const bool repairs = budget.policy.level >= RepairLevel::Drain;
  text.family("gpumuster_repair_stopped",
              "Whether repair has stopped because many nodes failed together, with its `level`.")
      .sample(repairs && budget.stoppedAt ? 1 : 0, {{"level", nameOf(budget.policy.level)}});
  text.family("gpumuster_node_repair",
              "1 for each `node` that is in repair, is held or waits for one, with its `state` and `step`.");
  for (const auto& node : troubled) {
    if (!repairs && !node->node().cordoned) continue;
    const repair::Standing standing = repair::standingOf({*node, fleet, budget, now});
    if (standing.step || (repairs && standing.state != repair::Standing::State::None))
      text.sample(1, {{"node", node->node().name},
                      {"state", standing.name()},
                      {"step", standing.step ? nameOf(standing.step->kind) : ""}});
  }

  std::map<std::array<std::string, 3>, std::int64_t> failures;
  for (const auto& [name, history] : fleet.repairInputs->histories) {
    for (const CardIncident& one : history->incidents) {
      if (one.severity == Severity::Failed && now - one.ended.value_or(now) < 30 * 24h)
        ++failures[{one.node, CardId{history->uuid, one.pciAddress}.name(), one.code}];
    }
  }
  text.family("gpumuster_recent_failures", "The recorded failures of the last 30 days, by `node`, `gpu` and `code`.");
  for (const auto& [key, count] : failures) text.sample(count, {{"node", key[0]}, {"gpu", key[1]}, {"code", key[2]}});
}

}  // namespace gpumuster::api
