#include "repair/occupants.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/yaml.h"
#include "model/akash_labels.h"
#include "model/scheduling.h"
#include "plan/anti_affinity.h"

namespace gpumuster::repair {
namespace {

// Null if the ledger does not know one of the cards. A holder whose card is not known may be on any.
std::optional<std::set<const Pod*>> holdersOf(const std::vector<CardId>& cards, const ledger::NodeLedger& ledger) {
  std::set<const Pod*> holders;
  for (const CardId& card : cards) {
    if (std::ranges::none_of(ledger.cards, [&](const auto& one) { return one.card.id().matches(card); }))
      return std::nullopt;
  }
  ledger.forEachHolding([&](const ledger::Holding& holding, const ledger::CardAccount* account, const std::string&) {
    if (account == nullptr || includes(cards, account->card.id())) holders.insert(holding.pod.get());
  });
  for (const auto& pod : ledger.state->pods) {
    if (ledger.hasOpaqueHolders && pod->devices) holders.insert(pod.get());
  }
  return holders;
}

// Its controller has put it here although the node was cordoned, and would do so again.
bool hasDefiedCordon(const Pod& pod, WallTime cordonedAt) {
  if (WallTime(pod.createdAt * 1s) < std::chrono::floor<std::chrono::seconds>(cordonedAt)) return false;
  const auto spec = yaml::parse(*pod.mobility->placement);
  const auto tolerations = spec ? tolerationsOfPodSpec(*spec) : spec.error();
  return tolerations && isTolerated({"node.kubernetes.io/unschedulable", "", "NoSchedule"}, *tolerations);
}

// A process that hangs in the driver of a lost card outlasts every signal, and only the reboot ends it.
bool isBeyondKilling(const Pod& pod, WallTime now) {
  return pod.devices && pod.devices->deletionDue && now - *pod.devices->deletionDue > 2min;
}

std::string_view harmOf(const Pod& pod, const Labels& labels, const RepairPolicy& policy) {
  const std::array does{
      pod.mobility->maker == PodMobility::Maker::Nobody, pod.mobility->hasLocalData,
      labelValue(labels, kAkashManagedLabel) == "true" || labels.contains("akash.network/manifest-service")};
  for (std::size_t index = 0; index < kHarms.size(); ++index) {
    if (does.at(index) && !isAmong(policy.evicts, kHarms.at(index))) return kHarms.at(index);
  }
  return "";
}

}  // namespace

std::vector<Shared<Pod>> Occupants::toEvict() const {
  const bool isHindered = std::ranges::any_of(pods, [](const Occupant& one) { return !one.hindrance.empty(); });
  std::vector<Shared<Pod>> chosen;
  for (const Occupant& one : pods) {
    if (one.hindrance.empty() && !one.pod->mobility->isTerminating && (one.isOnCard || !isHindered))
      chosen.push_back(one.pod);
  }
  return chosen;
}

std::string Occupants::summary() const {
  std::map<std::string_view, std::int64_t> hindered;
  for (const Occupant& one : pods) {
    if (!one.hindrance.empty()) ++hindered[one.hindrance];
  }
  std::vector<std::string> parts;
  for (const auto& [hindrance, count] : hindered) parts.push_back(fmt::format("{} for {}", count, hindrance));
  return counted(std::ssize(pods), "pod") + (parts.empty() ? "" : fmt::format(" (not evicted: {})", join(parts, ", ")));
}

Occupants occupantsFor(const Situation& situation, StepKind action, const std::vector<CardId>& cards,
                       WallTime cordonedAt) {
  const auto holders = holdersOf(cards, situation.ledger);
  Occupants occupants{.isPartial = action == StepKind::Reset && holders};
  for (const auto& pod : situation.state().pods) {
    const bool isOnCard = holders ? holders->contains(pod.get()) : pod->devices != nullptr;
    if (!pod->mobility || pod->mobility->maker > PodMobility::Maker::Controller || (occupants.isPartial && !isOnCard))
      continue;
    const Labels labels = plan::labelsOf(*pod);
    const bool isDefiant = hasDefiedCordon(*pod, cordonedAt);
    // gpumuster's own server may have no other node to go to, and comes back with this one.
    if (!pod->devices && (isDefiant || labels.contains("gpumuster.dev/app"))) continue;
    if (action != StepKind::Reset && isBeyondKilling(*pod, situation.now)) continue;
    const std::string_view hindrance = pod->mobility->isTerminating ? ""
                                       : isDefiant                  ? kIgnoresCordon
                                                                    : harmOf(*pod, labels, situation.policy());
    occupants.pods.push_back({pod, hindrance, isOnCard});
  }
  return occupants;
}

}  // namespace gpumuster::repair
