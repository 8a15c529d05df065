#include "triage/node_health.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "health/acknowledgements.h"
#include "health/diagnosis.h"
#include "health/meaning.h"
#include "health/roster.h"
#include "ledger/cards.h"
#include "model/heartbeats.h"

namespace gpumuster::triage {
namespace {

const Diagnosis* daemonsDiagnosis(const NodeState& state) {
  const NodeReport* report = state.report();
  return report != nullptr && report->health ? &report->health->diagnosis : nullptr;
}

// A live daemon heeds acknowledgements itself. These are for one that was already silent.
void addReported(const NodeState& state, const Diagnosis& diagnosis, std::vector<Fault>& faults) {
  const auto acknowledged =
      diagnosis.faults.empty() ? health::Acknowledgements() : health::acknowledgementsOf(*state.node);
  for (const Fault& fault : diagnosis.faults) {
    const auto ends = [&](const health::Acknowledgement& one) {
      return one.covers(fault) && (!state.heartbeat || state.heartbeat->isStale(one.at)) &&
             !isAmong(state.report()->health->acknowledged, one.name());
    };
    if (std::ranges::none_of(acknowledged, ends)) faults.push_back(fault);
  }
}

// Whoever acknowledges cannot see a report that only this process remembers. So any word that came after it counts.
bool isAcknowledged(const NodeState& state, const Failure& failure) {
  return std::ranges::any_of(health::acknowledgementsOf(*state.node), [&](const health::Acknowledgement& one) {
    if (!state.deletedReport) return one.covers(health::rememberedFault(failure));
    return (one.card.empty() || one.isAbout(failure.card)) &&
           !isAmong(state.deletedReport->health->acknowledged, one.name()) &&
           (!state.deletedReport->heartbeatNamespace.empty() || one.at >= failure.since);
  });
}

std::vector<Failure> rememberedFailures(const NodeState& state) {
  std::vector<Failure> failures = lastKnownFailures(state);
  std::erase_if(failures, [&](const Failure& one) { return isAcknowledged(state, one); });
  return failures;
}

// The daemon cannot miss a card that was gone before it first looked, but the kubelet may still count it.
void addShortCount(const NodeState& state, const NodeReport& report, std::vector<Fault>& faults) {
  const auto explains = [](const Fault& one) { return one.code == "card-missing" || one.code == "maintenance"; };
  const auto isDivided = [](const NvmlDevice& one) { return one.migEnabled == true; };
  if (!report.pci || std::ranges::any_of(faults, explains) ||
      (report.nvml && std::ranges::any_of(report.nvml->devices, isDivided)) ||
      std::ranges::any_of(report.pci->devices, &PciDevice::isUnread) ||
      (report.amdgpu && report.amdgpu->units.size() > report.amdgpu->cards.size()))
    return;
  const std::vector<CardId>& present = report.health->roster;
  if (const std::int64_t surplus = health::surplusInCapacity(*state.node, present); surplus > 0) {
    faults.push_back(
        health::missingCard({}, fmt::format("the kubelet counts {}, and the PCI bus has {}",
                                            counted(std::ssize(present) + surplus, "card"), present.size())));
  }
}

std::string whyBlind(const NodeState& state, WallTime now) {
  if (state.report() == nullptr)
    return state.witnessed
               ? "no witness has read the card"
               : "no NodeReport; run gpumuster-node there, or name dcgm-exporter's Prometheus with --prometheus";
  if (daemonsDiagnosis(state) == nullptr) return "the NodeReport says nothing of health; upgrade gpumuster-node there";
  if (!state.stored->error.empty()) return "the NodeReport is malformed";
  if (hasFreshHealth(state, now)) return "neither a driver nor the kernel log has told of the card";
  if (!state.heartbeat) return "the NodeReport has no heartbeat, so its age is not known; the Leases are needed too";
  return state.heartbeat->isFromTheFuture(now)
             ? "the NodeReport's heartbeat is dated in the future; check gpumuster-node there, and the node's clock"
             : "the NodeReport is stale; check gpumuster-node there";
}

// A check is open if every witness that speaks at all has left it so.
std::vector<Unchecked> leftOpenByBoth(const Diagnosis* first, const Diagnosis* second) {
  if (first == nullptr || second == nullptr)
    return first != nullptr ? first->unchecked : second != nullptr ? second->unchecked : std::vector<Unchecked>();
  std::vector<Unchecked> open = first->unchecked;
  std::erase_if(open, [&](const Unchecked& one) {
    return one.check != "nvml" &&
           std::ranges::find(second->unchecked, one.check, &Unchecked::check) == second->unchecked.end();
  });
  return open;
}

void conclude(NodeHealth& health, const std::vector<CardId>& examined) {
  for (CardHealth& card : health.cards) {
    card.verdict = findCard(examined, card.id) != nullptr ? Verdict::Ok : Verdict::Unknown;
    for (const Fault& fault : health.faults) {
      if (concerns(fault, card.id, card.vendor)) card.verdict = std::max(card.verdict, verdictOf(fault.severity));
    }
    health.verdict = std::max(health.verdict, card.verdict);
  }
  for (const Fault& fault : health.faults) health.verdict = std::max(health.verdict, verdictOf(fault.severity));
}

bool hasUnknownCard(const NodeHealth& health) {
  return std::ranges::find(health.cards, Verdict::Unknown, &CardHealth::verdict) != health.cards.end();
}

// A card that is gone still has a row, and so has one that the node's labels leave out.
void addOtherCards(NodeHealth& health, const Witnessed* witnessed) {
  const auto add = [&](const CardId& id, const std::string& vendor, const std::string& product) {
    if (!id.empty() && std::ranges::none_of(health.cards, [&](const CardHealth& one) { return one.id.matches(id); }))
      health.cards.push_back({id, vendor, product});
  };
  if (witnessed != nullptr) {
    for (const CardSample& sample : witnessed->cards) add(sample.id, sample.vendor, sample.product);
    for (const CardId& id : witnessed->diagnosis.examined) add(id, "", "");
  }
  for (const Fault& fault : health.faults) {
    if (fault.severity == Severity::Failed) add(fault.card, "", "");
  }
}

NodeHealth assessCards(const NodeState& state, std::vector<CardHealth> cards, WallTime now) {
  const Diagnosis* reported = hasFreshHealth(state, now) ? daemonsDiagnosis(state) : nullptr;
  const Diagnosis* witnessed = state.witnessed ? &state.witnessed->diagnosis : nullptr;
  NodeHealth health{state.node->name, faultsOf(state), leftOpenByBoth(reported, witnessed), std::move(cards)};
  addOtherCards(health, state.witnessed.get());
  if (const auto fault = health.cards.empty() ? std::nullopt : clockFault(state, now)) health.faults.push_back(*fault);
  std::vector<CardId> examined = reported != nullptr ? reported->examined : std::vector<CardId>();
  if (witnessed != nullptr) examined.insert(examined.end(), witnessed->examined.begin(), witnessed->examined.end());
  conclude(health, examined);
  if (hasUnknownCard(health)) health.blindness = whyBlind(state, now);
  return health;
}

}  // namespace

std::string_view verdictName(Verdict verdict) {
  constexpr std::array kNames{"ok", "warning", "unknown", "failed"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

Verdict verdictOf(Severity severity) {
  return severity == Severity::Failed    ? Verdict::Failed
         : severity == Severity::Warning ? Verdict::Warning
                                         : Verdict::Ok;
}

bool concerns(const Fault& fault, const CardId& card, std::string_view vendor) {
  return fault.allCards ? vendor == "nvidia" || vendor.empty() : fault.card.matches(card);
}

bool hasFreshHealth(const NodeState& state, WallTime now) {
  if (daemonsDiagnosis(state) == nullptr || !state.stored->error.empty()) return false;
  // One that never was in a cluster has no heartbeat to lack.
  return state.heartbeat ? !state.heartbeat->isStale(now) : !state.stored->created;
}

std::optional<Fault> clockFault(const NodeState& state, WallTime now) {
  if (!state.heartbeat || !state.heartbeat->showsWrongClock(now)) return std::nullopt;
  return Fault{"clock-skew",
               Severity::Info,
               "the node's clock is wrong, and so are the times of its faults",
               "synchronize the clocks of the node and the control plane, as with chrony",
               {describeWrongClock(*state.heartbeat, now)}};
}

std::vector<Failure> failuresToRecord(const NodeState& state) {
  return daemonsDiagnosis(state) != nullptr ? failuresIn(*state.report()) : rememberedFailures(state);
}

std::vector<Fault> faultsOf(const NodeState& state) {
  std::vector<Fault> faults;
  const NodeReport* report = state.report();
  if (const Diagnosis* reported = daemonsDiagnosis(state)) {
    addReported(state, *reported, faults);
    addShortCount(state, *report, faults);
  } else if (report != nullptr && report->nvml) {
    for (const NvmlDevice& device : report->nvml->devices) {
      if (device.lost)
        faults.push_back({"card-lost",
                          Severity::Failed,
                          "the driver has lost the card",
                          health::adviceFor(health::Remedy::Reboot),
                          {device.error},
                          {device.uuid, device.pciAddress}});
    }
  }
  for (const Failure& failure : rememberedFailures(state)) faults.push_back(health::rememberedFault(failure));
  if (state.witnessed) std::ranges::copy(state.witnessed->diagnosis.faults, std::back_inserter(faults));
  if (faults.size() > 1) health::tidy(faults);
  return faults;
}

NodeHealth assess(const NodeState& state, WallTime now) {
  std::vector<CardHealth> cards;
  for (const Card& card : cardsOf(state, Catalog::builtIn()))
    cards.push_back({card.id(), card.model.vendor, card.product});
  return assessCards(state, std::move(cards), now);
}

NodeHealth assess(const ledger::NodeLedger& node, WallTime now) {
  std::vector<CardHealth> cards;
  for (const ledger::CardAccount& one : node.cards)
    cards.push_back({one.card.id(), one.card.model.vendor, one.card.product});
  return assessCards(*node.state, std::move(cards), now);
}

NodeHealth assess(const std::string& name, const Witnessed& witnessed) {
  NodeHealth health{name, witnessed.diagnosis.faults, witnessed.diagnosis.unchecked};
  addOtherCards(health, &witnessed);
  conclude(health, witnessed.diagnosis.examined);
  if (hasUnknownCard(health)) health.blindness = "no witness has read the card";
  return health;
}

}  // namespace gpumuster::triage
