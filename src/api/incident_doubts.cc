#include "api/incident_doubts.h"

#include <algorithm>

#include "health/cluster/node_health.h"

namespace gpumuster::api {
namespace {

bool isExported(const ledger::NodeLedger& node, const IncidentLog& log) {
  return std::ranges::count(log.exported, node.node().name, &std::pair<std::string, CardId>::first) > 0;
}

// Why a fault on that node may have gone unseen; empty if none can have. The pod is null if it has gone.
std::string doubtAboutNode(const ledger::NodeLedger& node, const Pod* pod, const ViewContext& context,
                           const IncidentLog& log) {
  const std::string& name = node.node().name;
  if (node.cards.empty()) return "";
  if (const NodeReport* report = node.state->report(); report != nullptr && report->health) {
    const std::optional<WallTime> started = pod != nullptr && pod->devices ? pod->devices->started : std::nullopt;
    if (started && std::max(report->health->log.driverLoadedAt, report->health->rebootedBy) > started)
      return fmt::format(
          "{} has rebooted or reloaded its driver since the pod began, and its kernel's last lines may be lost", name);
    if (const auto until = report->health->unwatchedUntil; until > std::max(started, log.completeSince))
      return fmt::format("some of the kernel's log of {} before {} was never read, for a reboot or an overflow{}", name,
                         secondText(*until), pod != nullptr ? "" : "; a later --since leaves that out");
  }
  const bool isHeard = isExported(node, log) ||
                       (isWatched(node, log) && health::assess(node, context.now).verdict != health::Verdict::Unknown);
  return isHeard ? "" : fmt::format("the health of {} is not known", name);
}

// Whether a failure that has made way for later ones could have hit it.
bool mayHaveForgotten(const CardHistory& history, const Pod* pod, WallTime since) {
  if (pod != nullptr) since = std::max(since, WallTime(pod->createdAt * 1s));
  const auto isEarlier = [&](const CardIncident& one) {
    return one.severity == Severity::Failed && one.began <= since;
  };
  return history.forgotten > 0 && std::ranges::none_of(history.incidents, isEarlier) &&
         (pod == nullptr || std::ranges::count(history.incidents, pod->nodeName, &CardIncident::node) > 0);
}

}  // namespace

bool isWatched(const ledger::NodeLedger& node, const IncidentLog& log) {
  const NodeReport* report = node.state->report();
  return node.cards.empty() || (report != nullptr && report->health) || node.state->external || isExported(node, log);
}

std::string doubtAbout(const Pod* pod, const ViewContext& context, const IncidentLog& log) {
  if (!log.completeSince) return "nothing has recorded them";
  if (log.hasGaps) return "some were not read";
  if (pod != nullptr && pod->createdAt != 0 && WallTime(pod->createdAt * 1s) < *log.completeSince &&
      labelValue(context.arguments, "since").empty())
    return "the pod is older than the records, which begin at " + secondText(*log.completeSince);
  for (const auto ledger = context.ledger(); const auto& node : ledger->nodes) {
    if (pod != nullptr && pod->nodeName != node->node().name) continue;
    if (std::string doubt = doubtAboutNode(*node, pod, context, log); !doubt.empty()) return doubt;
  }
  if (const auto& budget = context.fleet->repairInputs->budget;
      pod == nullptr && budget && budget->unwatched && budget->unwatched->until > log.completeSince)
    return fmt::format("{} has been deleted, and was not watched before {}; a later --since leaves that out",
                       budget->unwatched->name, secondText(budget->unwatched->until));
  for (const auto& [name, history] : context.fleet->repairInputs->histories) {
    if (mayHaveForgotten(*history, pod, *log.completeSince))
      return fmt::format("the history {} has dropped its oldest failures; a later --since leaves them out", name);
  }
  for (const IncidentRow& row : log.rows) {
    const bool couldBeThere =
        pod == nullptr || (pod->nodeName == row.node && pod->finished && WallTime(pod->createdAt * 1s) <= row.began);
    if (row.isLate && couldBeThere)
      return fmt::format("the holders of the incident on {} at {} are not all known; a later --since leaves it out",
                         row.node, secondText(row.began));
  }
  return "";
}

}  // namespace gpumuster::api
