#include "ledger/builder.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "gpus/cards.h"
#include "gpus/mig.h"
#include "gpus/naming.h"
#include "gpus/resources.h"
#include "ledger/finding_codes.h"
#include "ledger/headroom.h"

namespace gpumuster::ledger {
namespace {

auto orderOf(const Holding& holding) {
  return std::tuple(std::string_view(holding.namespaceName()), holding.podName(),
                    holding.pod ? std::string_view() : holding.claim->name, holding.scheme);
}

void merge(Holding& into, Holding& more) { std::ranges::move(more.holders, std::back_inserter(into.holders)); }

void merge(Unplaced& into, Unplaced& more) {
  if (into.vendor != more.vendor) into.vendor = into.model = "";
  merge(into.holding, more.holding);
}

template <class Entry>
void sortAndMerge(std::vector<Entry>& entries, const auto& order) {
  if (entries.size() < 2) return;
  if (!std::ranges::is_sorted(entries, {}, order)) std::ranges::stable_sort(entries, {}, order);
  std::vector<Entry> merged;
  for (Entry& entry : entries) {
    const bool isSame = !merged.empty() && order(merged.back()) == order(entry);
    isSame ? merge(merged.back(), entry) : merged.push_back(std::move(entry));
  }
  entries = std::move(merged);
}

void describeFrom(const GpuIdentity& identity, const Catalog& catalog, Card& card) {
  card.evidence = Evidence::Registration;
  card.product = printable(identity.product, kMaxReportText);
  card.memoryBytes = identity.memoryBytes;
  const bool isNvidia = identity.vendor == "nvidia";
  const CatalogEntry* entry = matchProduct(catalog, identity.vendor, card.product, card.memoryBytes);
  card.catalogued = entry != nullptr;
  card.model = entry != nullptr
                   ? *entry
                   : guessEntry(std::string(isNvidia ? kNvidiaVendorId : ""), "", card.product, card.memoryBytes);
  card.model.vendor = identity.vendor;
  card.model.deviceId.clear();
  if (entry == nullptr) card.model.interface.clear();
  if (!card.memoryBytes) card.memoryBytes = memorySizeBytes(card.model.memorySize);
}

// Once a card has a MIG geometry, only its other instances are left.
double restOf(const CardAccount& account) {
  double rest = std::min(1 - account.held.share, account.partsLeft.value_or(1));
  for (const Registration& card : account.registrations) {
    if (!card.layout.geometry) continue;
    double instances = 0;
    MigLayout layout = card.layout;
    for (const Partition& one : card.partitions) {
      if (!layout.admits(one)) continue;
      layout.add(one);
      instances += MigProfile::parse(one.profile).value_or(MigProfile{1}).shareOf(card.type);
    }
    rest = std::min(rest, instances);
  }
  return !account.card.inService() || !account.withdrawn.empty() || account.heldInDoubt ? 0 : roundShare(rest);
}

}  // namespace

NodeLedgerBuilder::NodeLedgerBuilder(Shared<NodeState> state, const Catalog& catalog, const SharingConfig& config)
    : catalog_(catalog), config_(config), ledger_{std::move(state)} {
  for (Card& card : cardsOf(*ledger_.state, catalog)) {
    if (card.memoryBytes > kMaxCardBytes) card.memoryBytes.reset();
    ledger_.cards.push_back({std::move(card)});
  }
  std::ranges::copy_if(ledger_.state->pods, std::back_inserter(pods_),
                       [](const auto& pod) { return pod->devices != nullptr; });
}

CardAccount* NodeLedgerBuilder::find(std::string_view id) {
  const auto found = std::ranges::find_if(
      ledger_.cards, [&](const CardAccount& one) { return one.card.uuid == id || one.card.pciAddress == id; });
  return id.empty() || found == ledger_.cards.end() ? nullptr : &*found;
}

CardAccount* NodeLedgerBuilder::anonymousCardFor(const GpuIdentity& identity) {
  std::vector<CardAccount*> candidates;
  for (CardAccount& one : ledger_.cards) {
    const bool isElsewhere = !one.card.pciAddress.empty() && !identity.pciAddress.empty();
    const bool isTaken = identity.uuid.empty() && one.scheme;
    if (one.card.model.vendor == identity.vendor && one.card.uuid.empty() && !isElsewhere && !isTaken)
      candidates.push_back(&one);
  }
  const std::string model = modelName(identity.product);
  const auto isAlike = [&](const CardAccount* one) { return one->card.model.name == model; };
  if (std::ranges::any_of(candidates, isAlike)) std::erase_if(candidates, std::not_fn(isAlike));
  if (candidates.empty()) return nullptr;
  // Which of several addresses goes with this UUID is not known, nor then which goes with the last.
  if (candidates.size() > 1 && !identity.uuid.empty()) guessed_.insert(identity.vendor);
  if (guessed_.contains(identity.vendor)) {
    candidates.front()->card.pciAddress.clear();
    candidates.front()->card.numaNode.reset();
  }
  return candidates.front();
}

CardAccount& NodeLedgerBuilder::recognize(const GpuIdentity& identity) {
  CardAccount* account = find(identity.uuid);
  if (account == nullptr) account = find(identity.pciAddress);
  if (account != nullptr && account->card.evidence <= Evidence::Registration && !account->card.uuid.empty())
    return *account;
  if (account == nullptr) account = anonymousCardFor(identity);
  if (account == nullptr)
    account = &ledger_.cards.emplace_back(
        CardAccount{{.evidence = Evidence::Capacity, .model = {.vendor = identity.vendor}}});

  Card& card = account->card;
  if (card.uuid.empty()) card.uuid = identity.uuid;
  if (card.pciAddress.empty()) card.pciAddress = identity.pciAddress;
  card.tally = Tally::Counted;
  const bool isSurmised = card.evidence == Evidence::Labeller &&
                          (identity.memoryBytes || modelName(card.product) != modelName(identity.product));
  const bool saysMore = card.model.name.empty() || isSurmised ||
                        (card.evidence != Evidence::Report && card.product.empty() && !card.catalogued);
  const bool disagrees = card.evidence == Evidence::GfdLabels && !identity.product.empty() &&
                         modelName(card.product) != modelName(identity.product);
  if ((saysMore || disagrees) && (!identity.product.empty() || card.evidence == Evidence::Capacity))
    describeFrom(identity, catalog_, card);
  return *account;
}

void NodeLedgerBuilder::distrustCapacity(std::string_view vendor) {
  std::erase_if(ledger_.cards, [&](const CardAccount& one) {
    const bool isGuess = one.card.evidence == Evidence::Capacity || one.card.tally != Tally::Counted;
    return isGuess && one.card.model.vendor == vendor && one.card.uuid.empty() && !one.scheme;
  });
}

void NodeLedgerBuilder::holdUnplaced(const std::string& vendor, Holding holding) {
  ledger_.unplaced.push_back({vendor, modelOf(vendor), std::move(holding)});
}

void NodeLedgerBuilder::orderHoldings() {
  for (CardAccount& account : ledger_.cards) sortAndMerge(account.holdings, orderOf);
  sortAndMerge(ledger_.unplaced, [](const Unplaced& one) { return orderOf(one.holding); });
}

std::string NodeLedgerBuilder::modelOf(std::string_view vendor) const {
  const std::string* model = nullptr;
  for (const CardAccount& one : ledger_.cards) {
    if (one.card.model.vendor != vendor) continue;
    if (model != nullptr && *model != one.card.model.name) return "";
    model = &one.card.model.name.str();
  }
  return model != nullptr ? *model : "";
}

void NodeLedgerBuilder::report(Finding finding, const Pod* pod) {
  constexpr std::size_t kMaxEvidenceBytes = 300;
  finding.node = node().name;
  if (pod != nullptr) std::tie(finding.namespaceName, finding.pod) = std::tie(pod->namespaceName, pod->name);
  if (!reported_.insert({finding.code, finding.namespaceName, finding.pod, finding.gpu}).second) return;
  finding.summary = printable(finding.summary, 2 * kMaxEvidenceBytes);
  for (std::string& line : finding.evidence) line = printable(line, kMaxEvidenceBytes);
  ledger_.findings.push_back(std::move(finding));
}

void NodeLedgerBuilder::balance(CardAccount& account) {
  for (Holding& holding : account.holdings) account.held += holding.charge = peakOf(holding.holders);
  const std::int64_t cores = account.registrations.empty() ? 100 : account.registrations.front().cores;
  if (account.held.share < 1 + kTolerance && account.held.cores < static_cast<double>(cores) + kTolerance) return;
  Finding finding{
      .gpu = account.id,
      .summary = fmt::format("{:.0f}% of the card {} and {:.0f}% of its compute are promised", account.held.share * 100,
                             account.id, account.held.cores * 100 / static_cast<double>(cores)),
      .action = "delete one of its pods; if they came by different schemes, let only one hand out the card"};
  for (const Holding& holding : account.holdings) {
    finding.evidence.push_back(
        fmt::format("{} holds {:.0f}% through {}",
                    objectKey(holding.namespaceName(), holding.pod ? holding.pod->name : holding.workload()),
                    holding.charge.share * 100, schemeName(holding.scheme)));
  }
  report(kCardOvercommitted.finding(std::move(finding)));
}

// The device plugins offer what the kubelet has left, which is not tied to cards.
void NodeLedgerBuilder::offerRest(const CardAccount& account) {
  if (!account.scheme || isDevicePlugin(*account.scheme) || account.free.value_or(0) == 0) return;
  FreeCapacity capacity{*account.scheme,          "", account.card.model.name,
                        account.free.value_or(0), 1,  account.capacityBytes().value_or(0)};
  if (const Registration* registration = account.registration(*account.scheme)) {
    const GpuHeadroom headroom = GpuHeadroom::of(account, *registration);
    capacity.unitBytes = registration->unitBytes;
    capacity.countResource = registration->resource;
    capacity.usable =
        headroom.rejection({.scheme = registration->scheme, .resource = registration->resource, .memoryUnits = 1}) ==
        RejectReason::None;
    capacity.cores = headroom.freeCores;
  }
  offer(std::move(capacity));
}

// From the smallest free capacity that each unit fits in.
void NodeLedgerBuilder::deductUnplaced(const Holding& holding) {
  if (isDevicePlugin(holding.scheme) || holding.scheme == Scheme::Kai || holding.charge.slots == 0) return;
  const double share = holding.charge.share / static_cast<double>(holding.charge.slots);
  for (std::int64_t unit = 0; unit < std::min(holding.charge.slots, std::ssize(ledger_.cards)); ++unit) {
    FreeCapacity* best = nullptr;
    for (FreeCapacity& capacity : ledger_.free) {
      const bool fits = capacity.scheme == holding.scheme && capacity.share > share - kTolerance;
      if (fits && (best == nullptr || capacity.share < best->share)) best = &capacity;
    }
    if (best != nullptr) best->share = roundShare(best->share - share);
  }
}

// Wherever the unplaced holders are, what is held and what is free cannot add up to more than the cards.
void NodeLedgerBuilder::limitFreeToCards() {
  double excess = 0;
  for (const CardAccount& account : ledger_.cards) excess += std::min(account.held.share, 1.0) - 1;
  for (const Unplaced& one : ledger_.unplaced) excess += one.holding.charge.share;
  for (const FreeCapacity& capacity : ledger_.free) excess += capacity.share * static_cast<double>(capacity.count);
  for (FreeCapacity& capacity : ledger_.free) {
    // The kubelet may go on counting a card that has left the bus.
    if (capacity.scheme == Scheme::Whole && capacity.share == 1 && knowsCards(state().report())) {
      const auto gone = std::clamp(static_cast<std::int64_t>(excess + kTolerance), std::int64_t{0}, capacity.count);
      capacity.count -= gone;
      excess -= static_cast<double>(gone);
    }
    if (isDevicePlugin(capacity.scheme) || excess < 10 * kTolerance) continue;
    excess -= std::exchange(capacity.share, roundShare(capacity.share - excess));
  }
  std::erase_if(ledger_.free, [](const FreeCapacity& capacity) { return capacity.share == 0 || capacity.count == 0; });
}

void NodeLedgerBuilder::tallyNode() {
  Quantity cpu = node().allocatable[kCpu];
  Quantity memory = node().allocatable[kMemory];
  for (const auto& pod : state().pods) {
    cpu = cpu - pod->request[kCpu];
    memory = memory - pod->request[kMemory];
  }
  std::set<const Pod*> sized;
  ledger_.forEachHolding([&](const Holding& holding, const CardAccount* card, const std::string&) {
    if (!holding.pod || !sized.insert(holding.pod.get()).second) return;
    const bool isShare = card != nullptr && !isDevicePlugin(holding.scheme);
    ledger_.podSizes.push_back({holding.pod->request[kCpu].milli(), holding.pod->request[kMemory].whole(),
                                isShare ? holding.charge.share : 1});
  });
  // Only a file written by hand leaves one out.
  ledger_.spareMillicores = node().allocatable.find(kCpu) ? cpu.milli() : INT64_MAX;
  ledger_.spareMemoryBytes = node().allocatable.find(kMemory) ? memory.whole() : INT64_MAX;
  ledger_.hasPodSlot =
      node().allocatable.find("pods").value_or(Quantity::of(INT32_MAX)).whole() > std::ssize(state().pods);
}

NodeLedger NodeLedgerBuilder::close() && {
  orderHoldings();
  for (CardAccount& account : ledger_.cards) {
    const Card& card = account.card;
    account.id = !card.uuid.empty() ? card.uuid : card.pciAddress;
    if (account.id.empty() || find(account.id) != &account)
      account.id = fmt::format("#{}", &account - ledger_.cards.data());
    if (card.withheld && account.withdrawn.empty()) account.withdrawn = "failed; see 'gpumuster health'";
    balance(account);
    account.free = restOf(account);
    offerRest(account);
  }
  for (Unplaced& one : ledger_.unplaced) {
    one.holding.charge = peakOf(one.holding.holders);
    deductUnplaced(one.holding);
  }
  limitFreeToCards();
  if (ledger_.hasOpaqueHolders) ledger_.free.clear();
  double offered = 0;
  for (const FreeCapacity& capacity : ledger_.free) offered += capacity.share * static_cast<double>(capacity.count);
  // The kubelet says how many units it has withdrawn, and not which.
  double idle = 0;
  for (CardAccount& account : ledger_.cards) {
    account.free = account.scheme ? std::min(account.free.value_or(0), roundShare(offered)) : 0;
    idle += account.free.value_or(0);
  }
  for (CardAccount& account : ledger_.cards) {
    const auto isShort = [&](const GpuResource& one) {
      return one.vendor == account.card.model.vendor && node().allocatable[one.name] < node().capacity[one.name];
    };
    const bool mayBeWithdrawn = idle > offered + 0.5 && account.scheme == Scheme::Whole && account.free != 0 &&
                                std::ranges::any_of(kGpuResources, isShort);
    const auto mayBeHere = [&](const Unplaced& one) {
      return one.vendor.empty() || one.vendor == account.card.model.vendor;
    };
    if (account.heldInDoubt || mayBeWithdrawn ||
        (account.free != 0 && std::ranges::any_of(ledger_.unplaced, mayBeHere)))
      account.free.reset();
    if (ledger_.hasOpaqueHolders && account.held.share < 1 - kTolerance) account.free.reset();
    if (node().offersGpus() || !node().takesPods()) continue;
    account.free = 0;
    if (account.withdrawn.empty()) account.withdrawn = node().whyNoGpusOnOffer();
  }
  tallyNode();
  ledger_.cards.shrink_to_fit();
  ledger_.unplaced.shrink_to_fit();
  return std::move(ledger_);
}

}  // namespace gpumuster::ledger
