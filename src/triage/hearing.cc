#include "triage/hearing.h"

#include <algorithm>

#include "base/text.h"
#include "health/acknowledgements.h"
#include "health/diagnosis.h"
#include "health/log_digest.h"
#include "health/monitor.h"
#include "health/roster.h"
#include "ledger/cards.h"
#include "triage/node_health.h"

namespace gpumuster::triage {
namespace {

// The node's cards of that vendor which a driver should see, apart from what any witness has added to them.
std::vector<Card> expectedCards(const NodeState& state, std::string_view vendor) {
  std::vector<Card> cards = cardsOf({state.node, state.stored}, Catalog::builtIn());
  std::erase_if(cards, [&](const Card& card) { return card.model.vendor != vendor || contains(card.driver, "vfio"); });
  return cards;
}

// A roll call that lacks cards. They are named where the report or an earlier roll call knows them.
std::vector<Fault> absentees(const Testimony& roll, const NodeState* state,
                             const health::Acknowledgements& acknowledged, std::int64_t expected, WallTime now) {
  std::vector<CardId> seen;
  for (const CardSample& sample : roll.cards) seen.push_back(sample.id);
  std::vector<CardId> gone = roll.vanished;
  const std::vector<Card> known =
      state != nullptr ? expectedCards(*state, roll.cards.front().vendor) : std::vector<Card>();
  const bool areNamed = std::ranges::all_of(known, [&](const Card& card) {
    return !card.uuid.empty() || (!card.pciAddress.empty() && !seen.front().pciAddress.empty());
  });
  // A capacity of twice the cards or more counts slots.
  const bool countsSlots =
      !known.empty() && known.back().evidence == Evidence::Capacity && known.size() >= 2 * seen.size();
  expected =
      std::max({expected, roll.claimedCards, countsSlots ? 0 : std::ssize(known), std::ssize(seen) + std::ssize(gone)});
  for (const Card& card : known) {
    if (areNamed && known.size() > seen.size() && findCard(seen, card.id()) == nullptr) addCard(gone, card.id());
  }
  const std::string count =
      fmt::format("{} expected, and {} has {}", counted(expected, "card"), roll.witness, seen.size());
  const bool hasUnnamed = expected > std::ssize(seen) + std::ssize(gone);
  // These were last seen within the history that was asked for, or by a daemon that fell silent before that.
  WallTime lastSeen = now - health::kRepeatWindow;
  if (state != nullptr && state->heartbeat) lastSeen = std::min(lastSeen, state->heartbeat->renewed);
  std::erase_if(gone, [&](const CardId& card) { return health::acknowledgedAt(acknowledged, card) >= lastSeen; });
  std::vector<Fault> faults;
  for (const CardId& card : gone) faults.push_back(health::missingCard(card, count));
  if (hasUnnamed) faults.push_back(health::missingCard({}, count));
  return faults;
}

// The node's own daemon knows better which cards are there.
std::vector<Fault> missingCards(const Case& one, const Witnessed& witnessed,
                                const health::Acknowledgements& acknowledged, std::int64_t expected, WallTime now) {
  if (one.node && (hasFreshHealth(*one.node, now) || !health::maintenanceOf(*one.node->node).empty())) return {};
  const auto roll = std::ranges::find_if(one.testimonies,
                                         [](const Testimony& said) { return said.isRollCall && !said.cards.empty(); });
  if (roll != one.testimonies.end()) return absentees(*roll, one.node.get(), acknowledged, expected, now);
  std::vector<CardId> seen;
  for (const CardSample& sample : witnessed.cards) seen.push_back(sample.id);
  return health::missingFaults(seen, seen, {.cards = expected});
}

}  // namespace

Shared<Witnessed> Hearing::judge(const Case& one, Memory& memory, WallTime now) const {
  const NodeReport* report = one.node ? one.node->report() : nullptr;
  const auto acknowledged = one.node ? health::acknowledgementsOf(*one.node->node) : health::Acknowledgements();
  Witnessed witnessed{
      health::diagnose(one.testimonies, report != nullptr ? health::presentCards(*report) : std::vector<CardId>(),
                       limits_, now),
      health::mergeSamples(one.testimonies)};
  for (const Testimony& said : one.testimonies) {
    if (said.isRollCall) witnessed.exportedCards = std::ssize(said.cards);
  }
  std::vector<Fault>& faults = witnessed.diagnosis.faults;
  std::ranges::move(missingCards(one, witnessed, acknowledged, limits_.cards, now), std::back_inserter(faults));
  // An XID of unknown age is older than the history that was asked for.
  const auto isAcknowledged = [&](const Fault& fault) {
    return health::acknowledgedAt(acknowledged, fault.card) >= fault.since.value_or(now - health::kRepeatWindow);
  };
  std::erase_if(faults, [&](const Fault& fault) { return fault.latched && isAcknowledged(fault); });
  for (Fault& fault : faults) {
    if (!fault.latched || fault.since || !health::acknowledgedAt(acknowledged, fault.card)) continue;
    fault.severity = std::min(fault.severity, Severity::Warning);
    fault.action = "it may be the one that was acknowledged; restart the exporter, which keeps a card's last XID";
  }
  health::tidy(faults);

  const bool hasRollCall = std::ranges::any_of(one.testimonies, &Testimony::isRollCall);
  const auto isUnseen = [&](const Fault& fault) {
    const bool isLookedAt = fault.card.empty() || fault.code == "card-missing"
                                ? hasRollCall
                                : findCard(witnessed.diagnosis.examined, fault.card) != nullptr;
    return fault.severity == Severity::Failed && !isLookedAt && !isAcknowledged(fault);
  };
  memory.persistence.settle(faults, memory.latest ? memory.latest->diagnosis.faults : std::vector<Fault>(), isUnseen,
                            now, now);
  // Only a card with an identity can be withheld.
  for (const Fault& fault : faults) {
    const auto isIt = [&](const CardSample& sample) { return sample.id.matches(fault.card); };
    if (fault.card.empty() || fault.severity != Severity::Failed || std::ranges::any_of(witnessed.cards, isIt))
      continue;
    const bool isAmd =
        fault.code.starts_with("amd-") || (!witnessed.cards.empty() && witnessed.cards.front().vendor == "amd");
    witnessed.cards.push_back({fault.card, isAmd ? "amd" : "nvidia"});
  }
  return memory.latest = std::make_shared<const Witnessed>(std::move(witnessed));
}

Shared<Witnesses> Hearing::hear(Statements statements, const Fleet& fleet, WallTime now) {
  Witnesses witnesses{.unread = std::move(statements.unread), .notFound = std::move(statements.notFound)};
  auto earlier = std::exchange(memories_, {});
  const auto enter = [&](const Case& one) {
    Memory& memory = memories_[one.name] = std::move(earlier[one.name]);
    const auto witnessed = judge(one, memory, now);
    if (one.testimonies.empty() && witnessed->diagnosis.faults.empty()) return void(memories_.erase(one.name));
    one.node ? void(witnesses.byNode[one.name] = witnessed) : witnesses.strays.push_back({one.name, witnessed});
  };
  for (const Case& one : place(std::move(statements.testimonies), fleet)) enter(one);
  for (const auto& [name, memory] : earlier) {
    const auto node = fleet.node(name);
    if (!memories_.contains(name) && (node || !witnesses.unread.empty())) enter({node, name});
  }
  return std::make_shared<const Witnesses>(std::move(witnesses));
}

}  // namespace gpumuster::triage
