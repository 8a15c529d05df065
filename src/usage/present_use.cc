#include "usage/present_use.h"

#include <algorithm>
#include <cmath>

namespace gpumuster::usage {
namespace {

using ledger::CardAccount;
using ledger::Holding;

std::string containerNameOf(const Pod& pod, const std::string& id) {
  if (!pod.devices || id.empty()) return "";
  const auto found = std::ranges::find(pod.devices->containers, id, &PodContainer::id);
  return found == pod.devices->containers.end() ? "" : found->name;
}

// One for each container that runs. A pod whose init containers alone hold the card has one without a name.
void addHolders(const Holding& holding, const CardAccount* card, std::vector<PresentUse>& rows) {
  if (!holding.pod) return;
  std::map<std::string, double> shares;
  for (const ledger::Holder& one : holding.holders) {
    if (one.role != ContainerRole::Init) shares[one.container] += one.charge().share;
  }
  if (shares.empty()) shares[""] = holding.charge.share;
  for (const auto& [container, share] : shares)
    rows.push_back({holding.pod, holding.pod->devices->uid, container, card, &holding, share});
}

void addUser(const ledger::NodeLedger& node, const CardAccount& card, const ContainerUse& user,
             std::vector<PresentUse>& rows) {
  const auto& pods = node.state->pods;
  const auto found = std::ranges::find(pods, std::hash<std::string>()(user.podUid), &Pod::uidHash);
  PresentUse use{found == pods.end() ? nullptr : *found, user.podUid, "", &card, nullptr, 0, 0, 0};
  if (use.pod) use.container = containerNameOf(*use.pod, user.containerId);
  const auto isItsPod = [&](const PresentUse& row) {
    return use.pod && row.pod == use.pod && row.holding != nullptr && (row.card == &card || row.card == nullptr);
  };
  auto row = std::ranges::find_if(rows, [&](const PresentUse& one) {
    return isItsPod(one) && (use.container.empty() || one.container == use.container);
  });
  if (row == rows.end()) {
    const auto sibling = std::ranges::find_if(rows, isItsPod);
    if (sibling != rows.end()) use.holding = sibling->holding;
    row = rows.insert(rows.end(), use);
  }
  addUnlessUnknown(row->utilizationPercent, user.utilizationPercent);
  addUnlessUnknown(row->memoryBytes, user.memoryBytes);
}

void takeCardReadings(const NodeState& state, std::vector<PresentUse>& rows) {
  std::span<const CardSample> samples;
  if (state.external) samples = state.external->cards;
  if (state.stored && !state.stored->samples.empty()) samples = state.stored->samples;
  for (PresentUse& row : rows) {
    if (row.holding == nullptr || row.utilizationPercent || row.memoryBytes || row.held < 1) continue;
    const std::string pod = objectKey(row.pod->namespaceName, row.pod->name);
    std::vector<const CardSample*> own;
    for (const CardSample& sample : samples) {
      if (row.card != nullptr ? row.card->holdings.size() == 1 && sample.id.matches(row.card->card.id())
                              : sample.pods == std::vector{pod})
        own.push_back(&sample);
    }
    if (static_cast<double>(own.size()) != row.held) continue;
    std::optional<double> load = 0;
    std::optional<double> bytes = 0;
    for (const CardSample* sample : own) {
      addUnlessUnknown(load, sample->readings[Gauge::Utilization]);
      addUnlessUnknown(bytes, sample->readings[Gauge::MemoryUsed]);
    }
    row.utilizationPercent = load;
    if (bytes) row.memoryBytes = std::llround(*bytes);
  }
}

}  // namespace

std::vector<PresentUse> presentUseOn(const ledger::NodeLedger& node, const ExternalHealthIndex& external) {
  std::vector<PresentUse> rows;
  node.forEachHolding(
      [&](const Holding& holding, const CardAccount* card, const std::string&) { addHolders(holding, card, rows); });
  std::vector<std::pair<const CardAccount*, const CardUse*>> listed;
  if (const auto uses = external.useByNode.find(node.node().name); uses != external.useByNode.end()) {
    for (const CardUse& use : uses->second) {
      const auto card =
          std::ranges::find_if(node.cards, [&](const CardAccount& one) { return one.card.id().goesBy(use.gpu); });
      if (card != node.cards.end()) listed.emplace_back(&*card, &use);
    }
  }
  for (PresentUse& row : rows) {
    const bool isListed = row.card == nullptr
                              ? !listed.empty() && listed.size() == node.cards.size()
                              : std::ranges::count(listed, row.card, [](auto one) { return one.first; }) > 0;
    // Without its UID, its processes cannot be told from a stranger's.
    if (isListed && !row.podUid.empty()) std::tie(row.utilizationPercent, row.memoryBytes) = std::pair(0.0, 0);
  }
  for (const auto& [card, use] : listed) {
    for (const ContainerUse& user : use->users) addUser(node, *card, user, rows);
  }
  takeCardReadings(*node.state, rows);
  return rows;
}

std::optional<std::int64_t> memoryShareOf(const PresentUse& use) {
  if (use.holding == nullptr || use.card == nullptr || use.holding->charge.share >= 1) return std::nullopt;
  if (use.holding->charge.memoryBytes > 0) return use.holding->charge.memoryBytes;
  const auto whole = use.card->card.memoryBytes;
  return whole ? std::optional<std::int64_t>(std::llround(static_cast<double>(*whole) * use.holding->charge.share))
               : std::nullopt;
}

}  // namespace gpumuster::usage
