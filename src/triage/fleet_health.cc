#include "triage/fleet_health.h"

#include <algorithm>

#include "base/text.h"

namespace gpumuster::triage {
namespace {

Finding limitFinding(const Withholding& withholding) {
  return {.code = "withholding-limited",
          .summary = fmt::format("only {} of {} are withheld, because --max-withheld is {}%", withholding.withheld,
                                 counted(withholding.failed, "failed card"), withholding.limitPercent),
          .action = "look for a common cause or a wrong rule; if the failures are real, raise --max-withheld"};
}

}  // namespace

void addOpenCheck(std::vector<OpenCheck>& all, const Unchecked& unchecked, const std::string& node) {
  auto same = std::ranges::find_if(
      all, [&](const OpenCheck& one) { return one.check == unchecked.check && one.reason == unchecked.reason; });
  if (same == all.end()) same = all.insert(all.end(), {unchecked.check, unchecked.reason});
  if (!node.empty() && (same->nodes.empty() || same->nodes.back() != node)) same->nodes.push_back(node);
}

Finding findingOf(const Fault& fault, const std::string& node, const ledger::NodeLedger* ledger,
                  const Witnessed* witnessed) {
  Finding finding{fault.code, fault.severity, node,           fault.card.name(), "",
                  "",         fault.summary,  fault.evidence, fault.action,      fault.card.pciAddress,
                  fault.xid,  fault.sxid,     fault.since};
  const auto add = [](std::vector<std::string>& pods, const std::string& pod) {
    if (!isAmong(pods, pod)) pods.push_back(pod);
  };
  if (ledger != nullptr) {
    ledger->forEachHolding([&](const ledger::Holding& holding, const ledger::CardAccount* account, const std::string&) {
      const bool isOnIt =
          account != nullptr ? concerns(fault, account->card.id(), account->card.model.vendor) : fault.allCards;
      if (holding.pod && (isOnIt || account == nullptr || (fault.card.empty() && !fault.allCards)))
        add(isOnIt ? finding.pods : finding.possiblePods, objectKey(holding.pod->namespaceName, holding.pod->name));
    });
  }
  for (const CardSample& sample : witnessed != nullptr ? std::span(witnessed->cards) : std::span<const CardSample>()) {
    for (const std::string& pod : sample.pods) {
      if (concerns(fault, sample.id, sample.vendor)) add(finding.pods, pod);
      if (!fault.card.empty()) std::erase(finding.possiblePods, pod);
    }
  }
  return finding;
}

FleetHealth assessFleet(const Fleet& fleet, const ledger::Ledger& ledger, WallTime now, std::string_view only) {
  FleetHealth result;
  bool hasCards = false;
  const auto add = [&](NodeHealth machine, const ledger::NodeLedger* node, const Witnessed* witnessed) {
    if (machine.cards.empty() && machine.faults.empty() && witnessed == nullptr) return;
    hasCards = hasCards || !machine.cards.empty();
    result.verdict = std::max(result.verdict, machine.verdict);
    for (const Fault& fault : machine.faults)
      result.findings.push_back(findingOf(fault, machine.name, node, witnessed));
    if (!machine.blindness.empty()) addOpenCheck(result.unchecked, {"evidence", machine.blindness}, machine.name);
    for (const Unchecked& one : machine.unchecked) addOpenCheck(result.unchecked, one, machine.name);
    result.machines.push_back(std::move(machine));
  };
  for (const Unchecked& server : fleet.witnesses->unread) addOpenCheck(result.unchecked, server, "");
  for (const Unchecked& server : fleet.witnesses->notFound) addOpenCheck(result.unchecked, server, "");
  for (const auto& node : ledger.nodes) {
    if (only.empty() || node->node().name == only) add(assess(*node, now), node.get(), node->state->witnessed.get());
  }
  for (const auto& [name, witnessed] : fleet.witnesses->strays) {
    if (only.empty() || name == only) add(assess(name, *witnessed), nullptr, witnessed.get());
  }
  if (!hasCards) result.unchecked.insert(result.unchecked.begin(), {"evidence", "the sources show no GPU"});
  if (!hasCards || !fleet.witnesses->unread.empty()) result.verdict = std::max(result.verdict, Verdict::Unknown);
  const bool isOneMachine = fleet.nodes.size() == 1 && fleet.nodes.front()->node->uid.empty();
  if (fleet.withholding.isLimited() && fleet.withholding.limitPercent > 0 && only.empty() && !isOneMachine) {
    result.findings.push_back(limitFinding(fleet.withholding));
    result.verdict = std::max(result.verdict, Verdict::Warning);
  }
  std::ranges::stable_sort(result.findings, std::greater(), &Finding::severity);
  return result;
}

}  // namespace gpumuster::triage
