#include "health/cluster/withholding.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "gpus/accounts.h"
#include "gpus/capacity.h"
#include "gpus/cards.h"
#include "health/cluster/node_health.h"

namespace gpumuster::health {
namespace {

struct FailedCard {
  std::optional<WallTime> since;
  std::size_t node;
  CardId card;
};

bool hasFailure(const Diagnosis& diagnosis) {
  return std::ranges::find(diagnosis.findings, Severity::Failed, &Finding::severity) != diagnosis.findings.end();
}

// It runs for every node on every change, so it names no models. A capacity may count slots.
std::int64_t roughCardCount(const NodeState& state) {
  constexpr std::int64_t kMostFromCapacity = 8;
  const NodeReport* report = state.report();
  if (report != nullptr && report->health) return std::ssize(report->health->expectedGpus);
  if (report != nullptr && report->pci) return std::ranges::count(report->pci->devices, PciRole::Gpu, &PciDevice::role);
  if (state.external && !state.external->cards.empty()) return std::ssize(state.external->cards);
  std::int64_t cards = 0;
  for (const GpuResource& resource : kGpuResources) cards += capacityOf(*state.node, resource.name).devices();
  return std::min(cards, kMostFromCapacity);
}

void addFailedCards(const NodeState& state, std::size_t index, std::vector<FailedCard>& failed) {
  const NodeReport* report = state.report();
  if (!(report != nullptr && report->health && hasFailure(report->health->diagnosis)) &&
      !(state.external && hasFailure(state.external->diagnosis)) && lastKnownFailures(state).empty())
    return;
  const std::vector<Card> cards = cardsOf(state, Catalog::builtIn());
  std::vector<CardId> taken;
  const auto add = [&](const CardId& card, const Finding& finding) {
    if (card.empty() || findCard(taken, card) != nullptr) return;
    taken.push_back(card);
    failed.push_back({finding.since, index, card});
  };
  for (const Finding& finding : findingsOf(state)) {
    if (finding.severity != Severity::Failed) continue;
    for (const Card& card : cards) {
      if (concerns(finding, card.id(), card.model.vendor) && !contains(card.driver, "vfio")) add(card.id(), finding);
    }
    if (finding.code == "card-missing" || finding.code == "card-lost") add(finding.card, finding);
  }
}

}  // namespace

Shared<Fleet> Withholder::apply(const Shared<Fleet>& fleet) {
  if (fleet == given_) return result_;
  const Shared<Fleet> before = std::exchange(given_, fleet);
  const std::vector<bool> wasSound = std::exchange(isSound_, {});
  result_ = fleet;
  const auto earlier = std::exchange(marked_, {});
  std::vector<FailedCard> failed;
  for (std::size_t index = 0; index < fleet->nodes.size(); ++index) {
    const std::size_t known = failed.size();
    const bool isStillSound = index < wasSound.size() && wasSound[index] && before->nodes[index] == fleet->nodes[index];
    if (!isStillSound) addFailedCards(*fleet->nodes[index], index, failed);
    isSound_.push_back(failed.size() == known);
  }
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

}  // namespace gpumuster::health
