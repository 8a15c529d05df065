#include "triage/withholding.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "ledger/accounts.h"
#include "ledger/cards.h"
#include "triage/node_health.h"

namespace gpumuster::triage {
namespace {

struct FailedCard {
  std::optional<WallTime> since;
  std::size_t node;
  CardId card;
};

bool hasFailure(const Diagnosis& diagnosis) {
  return std::ranges::find(diagnosis.faults, Severity::Failed, &Fault::severity) != diagnosis.faults.end();
}

// It runs for every node on every change, so it names no models. A capacity may count slots.
std::int64_t roughCardCount(const NodeState& state) {
  constexpr std::int64_t kMostFromCapacity = 8;
  const NodeReport* report = state.report();
  if (report != nullptr && report->health) return std::ssize(report->health->roster);
  if (report != nullptr && report->pci) return std::ranges::count(report->pci->devices, PciRole::Gpu, &PciDevice::role);
  if (state.witnessed && !state.witnessed->cards.empty()) return std::ssize(state.witnessed->cards);
  Quantity capacity;
  for (const GpuResource& resource : kGpuResources) capacity += state.node->capacity[resource.name];
  return std::min(capacity.whole(), kMostFromCapacity);
}

void addFailedCards(const NodeState& state, std::size_t index, std::vector<FailedCard>& failed) {
  const NodeReport* report = state.report();
  if (!(report != nullptr && report->health && hasFailure(report->health->diagnosis)) &&
      !(state.witnessed && hasFailure(state.witnessed->diagnosis)) && lastKnownFailures(state).empty())
    return;
  const std::vector<Card> cards = cardsOf(state, Catalog::builtIn());
  std::vector<CardId> taken;
  const auto add = [&](const CardId& card, const Fault& fault) {
    if (card.empty() || findCard(taken, card) != nullptr) return;
    taken.push_back(card);
    failed.push_back({fault.since, index, card});
  };
  for (const Fault& fault : faultsOf(state)) {
    if (fault.severity != Severity::Failed) continue;
    for (const Card& card : cards) {
      if (concerns(fault, card.id(), card.model.vendor) && !contains(card.driver, "vfio")) add(card.id(), fault);
    }
    if (fault.code == "card-missing" || fault.code == "card-lost") add(fault.card, fault);
  }
}

}  // namespace

Shared<Fleet> Withholder::apply(const Shared<Fleet>& fleet) {
  if (fleet == given_) return result_;
  given_ = result_ = fleet;
  const auto earlier = std::exchange(marked_, {});
  std::vector<FailedCard> failed;
  for (std::size_t index = 0; index < fleet->nodes.size(); ++index) addFailedCards(*fleet->nodes[index], index, failed);
  if (failed.empty()) return fleet;

  std::int64_t cards = 0;
  for (const auto& state : fleet->nodes) cards += roughCardCount(*state);
  Fleet result = *fleet;
  result.withholding = {std::ssize(failed),
                        std::min(std::ssize(failed), shareOf(std::max(cards, std::ssize(failed)), percent_)), percent_};
  std::ranges::sort(failed, {}, [](const FailedCard& one) { return std::tie(one.since, one.node, one.card); });
  std::map<std::size_t, std::vector<CardId>> byNode;
  for (const FailedCard& one : std::span(failed).first(static_cast<std::size_t>(result.withholding.withheld)))
    byNode[one.node].push_back(one.card);
  for (auto& [index, withheld] : byNode) {
    const Shared<NodeState>& state = fleet->nodes[index];
    const auto known = earlier.find(state);
    if (known != earlier.end() && known->second->withheld == withheld) {
      result.nodes[index] = known->second;
    } else {
      NodeState copy = *state;
      copy.withheld = std::move(withheld);
      result.nodes[index] = std::make_shared<const NodeState>(std::move(copy));
    }
    marked_.emplace(state, result.nodes[index]);
  }
  return result_ = std::make_shared<const Fleet>(std::move(result));
}

}  // namespace gpumuster::triage
