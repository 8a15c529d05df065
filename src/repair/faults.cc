#include "repair/faults.h"

#include <algorithm>

#include "base/text.h"
#include "health/checks/maintenance.h"
#include "health/cluster/node_health.h"

namespace gpumuster::repair {
namespace {

// The incidents remember what a Node that was made anew has forgotten. Another node's say is not taken.
std::vector<RepairAttempt> attemptsIn(const Situation& situation, const NodeRepair& repair) {
  std::vector<RepairAttempt> attempts = repair.attempts;
  const std::string& name = situation.node().name;
  const WallTime first = attempts.empty() ? situation.now : attempts.front().at;
  for (const auto& history : situation.fleet.repairInputs->historiesOn(name)) {
    for (const CardIncident& incident : history->incidents) {
      for (const RepairStep& step : incident.steps) {
        if (incident.node == name && step.at < first && !step.result.starts_with(kRequestDeclined))
          attempts.push_back({step.kind, step.at, {{history->uuid, incident.pciAddress}}});
      }
    }
  }
  std::erase_if(attempts, [&](const RepairAttempt& one) {
    const bool isWaived = repair.isRetry && one.kind != StepKind::Reset && one.at < repair.steps.front().at;
    return isWaived || situation.now - one.at > kAttemptsCountFor;
  });
  return attempts;
}

// Empty if the card can be reset on its own.
std::string whyNoReset(const Finding& failure, const NodeReport& report) {
  if (failure.card.empty() || failure.allCards) return "the fault is not one card's";
  const NvmlDevice* card = report.nvml ? report.nvml->find(failure.card.pciAddress) : nullptr;
  const PciDevice* device = report.pci ? report.pci->find(failure.card.pciAddress) : nullptr;
  if (card == nullptr || card->uuid.empty()) return "only a card that NVIDIA's driver knows is reset";
  if (device != nullptr && device->vgpu && device->vgpu->present) return "a virtual GPU cannot be reset";
  if (card->migEnabled == true) return "a reset would lose the card's MIG instances";
  const bool needsPeers = card->computeCapability == "6.0" || card->computeCapability == "7.0";
  return needsPeers && report.nvml->devices.size() > 1 ? "such a card cannot be reset without its NVLink peers" : "";
}

std::string whyNotAllowed(StepKind action, const Situation& situation) {
  // Only a preview asks at these levels, and shows what the highest would do.
  if (situation.policy().level < RepairLevel::Drain) return "";
  const RepairLevel needed = action == StepKind::Reset ? RepairLevel::Reset : RepairLevel::Reboot;
  if (situation.policy().level < needed)
    return fmt::format("it needs a {}, and the level of repair is {}", nameOf(action),
                       nameOf(situation.policy().level));
  const auto& daemon = situation.state().report()->repair;
  if (!daemon || daemon->level < needed)
    return fmt::format("it needs a {0}, and gpumuster-node does not run with --repair {0} there", nameOf(action));
  return daemon->bootId.empty() ? "its daemon cannot read the id of the boot" : "";
}

}  // namespace

std::optional<std::vector<Finding>> failuresOf(const NodeState& state, WallTime now) {
  const NodeReport* report = state.report();
  if (report == nullptr || !report->health || !health::hasFreshHealth(state, now)) return std::nullopt;
  std::vector<Finding> failures = report->health->diagnosis.findings;
  std::erase_if(failures, [](const Finding& one) { return one.severity != Severity::Failed; });
  // One that is only remembered, or is of a later version, names no remedy.
  if (!failures.empty() && std::ranges::none_of(failures, [](const Finding& one) { return one.remedy.has_value(); }))
    return std::nullopt;
  std::ranges::stable_sort(failures, std::greater(), &Finding::remedy);
  return failures;
}

bool isSameCard(const CardId& a, const CardId& b) { return a == b || a.matches(b); }

bool includes(const std::vector<CardId>& cards, const CardId& card) {
  return std::ranges::any_of(cards, [&](const CardId& one) { return isSameCard(one, card); });
}

std::vector<CardId> cardsOf(const std::vector<Finding>& failures) {
  constexpr std::size_t kMostCards = 32;
  std::vector<CardId> cards;
  for (const Finding& one : failures) {
    const CardId card{printable(one.card.uuid, 80), printable(one.card.pciAddress, 20)};
    if (!includes(cards, card) && cards.size() < kMostCards) cards.push_back(card);
  }
  return cards;
}

std::string namesOf(const std::vector<CardId>& cards) {
  std::vector<std::string> names;
  for (const CardId& card : cards)
    names.push_back(card.empty() ? "the machine" : card.uuid.empty() ? card.pciAddress.str() : shortUuid(card.uuid));
  return nameSome(names);
}

Cure cureFor(const Situation& situation, const NodeRepair& repair, const std::vector<Finding>& failures) {
  const std::vector<RepairAttempt> attempts = attemptsIn(situation, repair);
  const std::vector<CardId> cards = cardsOf(failures);
  const auto wasTried = [&](StepKind kind) {
    return std::ranges::any_of(attempts, [&](const RepairAttempt& one) {
      return one.kind == kind &&
             std::ranges::any_of(cards, [&](const auto& card) { return includes(one.cards, card); });
    });
  };
  std::set<WallTime> starts;
  for (const RepairAttempt& one : attempts) {
    if (one.kind == StepKind::Cordon) starts.insert(one.at);
  }

  const Finding& worst = failures.front();
  if (worst.remedy != Remedy::Reset && worst.remedy != Remedy::Reboot)
    return {.whyHeld = "no reset or reboot cures it; " + worst.action};
  if (wasTried(StepKind::Reboot))
    return {.whyHeld = fmt::format("a reboot has not cured {}; have it inspected", namesOf(cards))};
  if (std::ssize(starts) > kMostRepairs)
    return {.whyHeld = fmt::format("it has been in repair {} times within a week; have it inspected", starts.size())};

  Cure cure{worst.remedy == Remedy::Reset ? StepKind::Reset : StepKind::Reboot};
  if (cure.action == StepKind::Reset && wasTried(StepKind::Reset)) cure.escalation = "a reset has not cured it";
  for (const Finding& one : failures) {
    if (cure.action == StepKind::Reset && cure.escalation.empty())
      cure.escalation = whyNoReset(one, *situation.state().report());
  }
  if (!cure.escalation.empty()) cure.action = StepKind::Reboot;
  cure.whyHeld = whyNotAllowed(cure.action, situation);
  if (!cure.whyHeld.empty() && !cure.escalation.empty()) cure.whyHeld = cure.escalation + ", so " + cure.whyHeld;
  return cure;
}

std::string otherWorkIn(const Situation& situation) {
  const Node& node = situation.node();
  const RepairInputs& inputs = *situation.fleet.repairInputs;
  if (std::string work = health::otherWorkOn(node); !work.empty()) return work;
  if (const auto found = inputs.maintenances.find(node.name); found != inputs.maintenances.end())
    return fmt::format("the NodeMaintenance {} is for it", found->second);
  const auto isLocked = [&](const Shared<DaemonSet>& one) { return one->rebootingNodes.contains(node.name); };
  if (situation.fleet.labelInputs && std::ranges::any_of(situation.fleet.labelInputs->daemonSets, isLocked))
    return "it holds kured's lock";
  const bool isUnknown =
      inputs.unlisted.contains(kindOf<Medik8sMaintenance>()) || inputs.unlisted.contains(kindOf<NvidiaMaintenance>());
  return isUnknown ? "the NodeMaintenances cannot be listed" : "";
}

}  // namespace gpumuster::repair
