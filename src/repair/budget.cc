#include "repair/budget.h"

#include <algorithm>

#include "base/text.h"
#include "health/cluster/withholding.h"
#include "model/repair_json.h"
#include "repair/incidents.h"

namespace gpumuster::repair {
namespace {

// When the oldest of its failures began. A storm of one XID renews the finding's time, and not the incident's.
std::optional<WallTime> onsetOf(const NodeState& state, const HealthSection& health, const RepairInputs& inputs) {
  std::optional<WallTime> onset;
  const auto note = [&](WallTime time) { onset = std::min(onset.value_or(time), time); };
  for (const Finding& finding : health.diagnosis.findings) {
    if (finding.severity == Severity::Failed && finding.since) note(byServersClock(*finding.since, state));
  }
  for (const auto& history : onset ? inputs.historiesOn(state.node->name) : std::span<const Shared<CardHistory>>()) {
    for (const CardIncident& incident : history->incidents) {
      if (incident.node == state.node->name && !incident.ended) note(incident.began);
    }
  }
  return onset;
}

std::int64_t mostTogether(std::vector<WallTime> onsets) {
  std::ranges::sort(onsets);
  std::int64_t most = 0;
  for (auto first = onsets.begin(); first != onsets.end(); ++first)
    most = std::max<std::int64_t>(most, std::upper_bound(first, onsets.end(), *first + kTogether) - first);
  return most;
}

// False once the slot can be given up. A number only rises, so an old copy of the Node errs on the safe side.
bool renew(RepairSlot& slot, const Fleet& fleet, FunctionRef<bool(const RepairSlot&)> isGone) {
  const auto state = fleet.node(slot.node);
  if (!state || state->node->uid != slot.uid) return !isGone(slot);
  const auto repair = repairOf(*state->node);
  if (!repair || repair->number < slot.number) return true;
  slot.isHeld = repair->isHeld() || (slot.isHeld && repair->number == slot.number);
  slot.number = repair->number;
  return !repair->isOver();
}

}  // namespace

Result<Bound> Bound::parse(std::string_view text) {
  const bool isPercent = text.ends_with('%');
  const auto amount = parseInteger(text.substr(0, text.size() - (isPercent ? 1 : 0)));
  if (amount < 1 || amount > (isPercent ? 100 : std::int64_t{kMaxReportEntries}))
    return invalid("'{}' is neither a number of nodes from 1 to {} nor a percentage from 1% to 100%",
                   printable(text, 40), kMaxReportEntries);
  return Bound{amount.value_or(1), isPercent};
}

std::string Bound::text() const { return fmt::format("{}{}", amount, isPercent ? "%" : ""); }

RepairPolicy Options::policyFor(std::int64_t gpuNodes) const {
  const auto inNodes = [&](const Bound& bound, std::int64_t least) {
    return bound.isPercent ? std::clamp<std::int64_t>(health::shareOf(gpuNodes, bound.amount), least, kMaxReportEntries)
                           : bound.amount;
  };
  RepairPolicy resolved = policy;
  if (policy.level == RepairLevel::Off) return {};
  std::tie(resolved.atOnce, resolved.inTotal, resolved.stopAt) =
      std::tuple(inNodes(atOnce, 1), inNodes(inTotal, 1), inNodes(stopAt, 3));
  return resolved;
}

bool Options::lieBehind(const RepairPolicy& stored) const {
  RepairPolicy own = policyFor(0);
  if (atOnce.isPercent) own.atOnce = stored.atOnce;
  if (inTotal.isPercent) own.inTotal = stored.inTotal;
  if (stopAt.isPercent) own.stopAt = stored.stopAt;
  return own == stored;
}

std::string whyNoSlot(const RepairBudget& budget, const std::string& node) {
  std::int64_t active = 0;
  std::int64_t all = 0;
  for (const RepairSlot& slot : budget.slots) {
    all += slot.node != node ? 1 : 0;
    active += slot.node != node && !slot.isHeld ? 1 : 0;
  }
  if (all >= budget.policy.inTotal && budget.slotOf(node) == nullptr)
    return fmt::format("repair has {} out of service, which is all that --repair-in-total allows",
                       counted(all, "node"));
  if (active >= budget.policy.atOnce)
    return fmt::format("repair is at work on {}, which is all that --repair-at-once allows", counted(active, "node"));
  return "";
}

RepairBudget withSlot(RepairBudget budget, const RepairSlot& slot) {
  std::erase_if(budget.slots, [&](const RepairSlot& one) { return one.node == slot.node; });
  budget.slots.push_back(slot);
  return budget;
}

std::string describeStop(const RepairBudget& budget) {
  return fmt::format("repair is stopped, since {}; 'gpumuster repair --resume' lets it go on", budget.stopReason);
}

RepairBudget reviewed(RepairBudget budget, const Options& options, const Fleet& fleet,
                      FunctionRef<bool(const RepairSlot&)> isGone, WallTime now) {
  for (RepairSlot& slot : std::exchange(budget.slots, {})) {
    if (renew(slot, fleet, isGone)) budget.slots.push_back(slot);
  }
  std::int64_t gpuNodes = 0;
  std::vector<WallTime> onsets;
  for (const auto& state : fleet.nodes) {
    const Node& node = *state->node;
    // Someone may have deleted the budget.
    if (const auto repair = node.cordoned ? repairOf(node) : std::nullopt;
        repair && !repair->isOver() && budget.slotOf(node.name) == nullptr)
      budget.slots.push_back({node.name, node.uid, repair->number, repair->isHeld()});
    const NodeReport* report = state->report();
    if (report == nullptr || !report->health) continue;
    ++gpuNodes;
    if (const auto onset = onsetOf(*state, *report->health, *fleet.repairInputs); onset > budget.resumedAt)
      onsets.push_back(onset.value_or(now));
  }
  budget.policy = options.policyFor(gpuNodes);
  if (const std::int64_t together = mostTogether(onsets);
      budget.policy.level >= RepairLevel::Drain && !budget.stoppedAt && together >= budget.policy.stopAt) {
    budget.stoppedAt = now;
    budget.stopReason = fmt::format("{} failed within {}", counted(together, "node"), formatDuration(kTogether));
  }
  if (!budget.isKept(now)) budget.since = now;
  if (std::chrono::abs(now - budget.renewed) >= RepairBudget::kRenewal) budget.renewed = now;
  return budget;
}

RepairBudget budgetIn(const Fleet& fleet, WallTime now) {
  RepairBudget budget = fleet.repairInputs->budget ? *fleet.repairInputs->budget : RepairBudget();
  if (!budget.isKept(now)) budget.policy.level = RepairLevel::Off;
  return budget;
}

}  // namespace gpumuster::repair
