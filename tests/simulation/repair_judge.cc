#include "repair_judge.h"

#include <algorithm>

#include "kube/decode.h"
#include "model/repair_json.h"
#include "repair/standing.h"

namespace gpumuster::simulation {
namespace {

// A daemon acts on a reading of up to ten seconds ago, after asking the server for up to five.
constexpr Duration kReadingLag = 16s;

Shared<Node> nodeIn(const Shared<Stored>& stored) {
  return kube::decodeObject(kindOf<Node>(), stored->text).value().as<Node>();
}

Result<> checkNodeAtRest(const repair::Situation& situation, const FailingMachine& machine) {
  using State = repair::Standing::State;
  const Node& node = situation.node();
  const repair::Standing standing = repair::standingOf(situation);
  // The stop is its report.
  if (standing.step && standing.step->kind <= StepKind::Drain && situation.budget.stoppedAt) return {};
  if (standing.state == State::Active || standing.state == State::Overdue)
    return invalid("it is still {}: {}", standing.name(), standing.reason);
  if (standing.state != State::None && standing.reason.empty())
    return invalid("it is {} for no reason", standing.name());
  if (standing.state == State::None && machine.hasFault()) return invalid("its fault is not reported");
  if (node.cordoned && standing.state != State::Held && !node.annotations.contains("example.com/cordoned"))
    return invalid("it is cordoned, and nothing says why");
  if (labelValue(node.labels, "nvidia.com/gpu.deploy.device-plugin") != "true")
    return invalid("its device plugin is paused");
  if ((situation.budget.slotOf(node.name) != nullptr) != (standing.state == State::Held))
    return invalid("its slot is wrong");
  for (std::size_t card = 0; card < kMostCards; ++card) {
    bool isOpen = false;
    for (const auto& history : situation.fleet.repairInputs->historiesOn(node.name))
      isOpen = isOpen || (history->uuid == machine.uuidOf(card) &&
                          std::ranges::any_of(history->incidents, [](const auto& one) { return !one.ended; }));
    if (isOpen != machine.faults.at(card).has_value()) return invalid("the history of its card {} is wrong", card);
  }
  return {};
}

}  // namespace

Result<> RepairJudge::checkIsNeeded(const FailingMachine& machine, std::string_view action) const {
  const auto recovery = recoveries_.find(machine.name);
  if (machine.hasFault() || (recovery != recoveries_.end() && scheduler_.wallTime() - recovery->second < kReadingLag))
    return {};
  return invalid("{} gets a {} after it has recovered", machine.name, action);
}

Result<> RepairJudge::checkReboot(const FailingMachine& machine) {
  TRY(checkIsNeeded(machine, "reboot"));
  for (const auto& [key, pod] : store_.list(kindOf<Pod>())) {
    const bool hangs =
        pod->object["metadata"]["labels"].contains("hangs") && pod->object["metadata"].contains("deletionTimestamp");
    if (pod->object["spec"]["nodeName"] == machine.name && !hangs)
      return invalid("{} is rebooted under {}", machine.name, key);
  }
  for (std::size_t card = 0; card < kMostCards; ++card) {
    if (machine.faults.at(card) || !machine.hasFault()) rebootedFor_[machine.name].insert(card);
  }
  if (++reboots_[machine.name] > std::ssize(rebootedFor_[machine.name]) + allowances_[machine.name])
    return invalid("{} is rebooted again for the same card", machine.name);
  return {};
}

Result<> RepairJudge::checkReset(const FailingMachine& machine, std::size_t card) {
  if (const std::string& holder = machine.holders.at(card); !holder.empty())
    return invalid("{} is reset under {}", machine.uuidOf(card), holder);
  return {};
}

Result<> RepairJudge::checkNodeWrite(const Store::Change& change) const {
  const Shared<Node> before = nodeIn(change.before);
  const Shared<Node> after = nodeIn(change.after);
  const auto repair = repairOf(*before);
  if (before->cordoned && !after->cordoned) {
    if (before->annotations.contains("example.com/cordoned"))
      return invalid("a person's cordon of {} is lifted", change.key);
    for (const auto& fault : machines_.at(change.key).faults) {
      if (fault && repair && fault->since < repair->step().at)
        return invalid("{} returns to service with its fault", change.key);
    }
  }
  std::int64_t active = 0;
  std::int64_t open = 0;
  for (const auto& [name, stored] : store_.list(kindOf<Node>())) {
    const auto one = repairOf(*nodeIn(stored));
    active += one && one->isActive() ? 1 : 0;
    open += one && !one->isOver() ? 1 : 0;
  }
  if (active > policy_.atOnce || open > policy_.inTotal)
    return invalid("a bound is passed: {} at once, {} in total", active, open);
  return {};
}

Result<> RepairJudge::checkWrite(const Store::Change& change) const {
  if (change.kind == kindOf<Node>() && change.before && change.after) return checkNodeWrite(change);
  if (change.kind == kindOf<Pod>() && change.after && !change.after->object["metadata"].contains("ownerReferences"))
    return invalid("{} has no controller, and is evicted", change.key);
  return {};
}

Result<> RepairJudge::checkAtRest() const {
  FleetStore store;
  for (const kube::Kind& kind : kube::allKinds()) {
    for (const auto& [key, stored] : store_.list(kind.id)) store.put(kube::decodeObject(kind.id, stored->text).value());
  }
  const Shared<Fleet> fleet = store.fleet();
  if (!fleet->repairInputs->budget) return invalid("there is no budget");
  for (const auto& node : ledger::ledgerOf(*fleet, Catalog::builtIn()).nodes) {
    const std::string& name = node->node().name;
    TRY(checkNodeAtRest({*node, *fleet, *fleet->repairInputs->budget, scheduler_.wallTime()}, machines_.at(name))
            .in(name));
  }
  return {};
}

}  // namespace gpumuster::simulation
