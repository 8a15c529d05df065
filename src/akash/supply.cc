#include "akash/supply.h"

#include <algorithm>

#include "akash/capacity.h"
#include "akash/offer.h"
#include "akash/storage.h"
#include "base/text.h"
#include "model/akash_labels.h"

namespace gpumuster::akash {
namespace {

fit::Host hostOf(const InventoryNode& node) {
  const auto left = [](const ResourcePair& pair) { return pair.allocatable - pair.allocated; };
  fit::Host host{.name = node.name, .leasableMemory = left(node.memory).whole()};
  host.free = {{std::string(kCpu), left(node.cpu).milli()},
               {std::string(kMemory), host.leasableMemory},
               {std::string(kEphemeralStorage), left(node.ephemeralStorage).whole()},
               {std::string(fit::kPods), fit::kUnlimited}};
  fit::CardPool pool{.allocatable = node.gpu.allocatable.whole(), .holds = {{{}, node.gpu.allocated.whole()}}};
  for (const auto& card : node.gpuInfo) pool.cards.push_back({fit::termsOf(card), fit::CardKind::Standing::Offered, 1});
  host.stock.add(pool);
  host.traits = {.storageClasses = node.storageClasses, .kinds = host.stock.kinds()};
  for (const char* vendor : {"nvidia", "amd"}) {
    fit::KindSet kinds = 0;
    for (std::size_t index = 0; index < host.traits.kinds.size(); ++index) {
      if (host.traits.kinds[index].card.vendor == vendor) kinds |= static_cast<fit::KindSet>(1U << index);
    }
    host.free[fmt::format("{}.com/gpu", vendor)] = host.stock.freeAmong(kinds, fit::Assumption::Sure);
  }
  return host;
}

std::vector<std::string> labelledClasses(const Node& node) {
  std::vector<std::string> names;
  for (auto label = node.labels.lower_bound(kAkashStoragePrefix);
       label != node.labels.end() && label->first.starts_with(kAkashStoragePrefix); ++label) {
    if (parseInteger(label->second) > 0) names.push_back(label->first.substr(kAkashStoragePrefix.size()));
  }
  return names;
}

void addFleetPools(const Fleet& fleet, const Settings& settings, fit::Supply& supply) {
  Quantity allDisks;
  std::map<std::string, Quantity> disksByClass;
  for (const auto& host : supply.hosts) {
    const Node& node = *host->state->node;
    const Quantity disk = whyNotInInventory(node, settings).empty() ? node.allocatable[kEphemeralStorage] : Quantity();
    allDisks += disk;
    for (const auto& name : host->traits.storageClasses) disksByClass[name] += disk;
  }
  for (const auto& storageClass : fleet.storageClasses) {
    const auto disks = disksByClass.find(storageClass->name);
    const bool leased = disks != disksByClass.end();
    const auto account = measureStorage(*storageClass, fleet, leased ? disks->second : allDisks);
    supply.pools[storageClass->name] = {
        backingStoreOf(*storageClass),
        account ? std::optional((account->allocatable - account->allocated).whole()) : std::nullopt,
        account ? "" : account.error().message, leased, isLocalPath(*storageClass)};
    if (storageClass->isDefault) supply.defaultClass = storageClass->name;
  }
  const std::string unseen = "its StorageClass is not among the sources; save storageclasses and persistentvolumes too";
  for (const auto& [name, disks] : disksByClass)
    supply.pools.try_emplace(name, fit::StoragePool{name, std::nullopt, unseen, true});
  for (const auto& volume : fleet.volumes)
    supply.pools.try_emplace(volume->storageClass, fit::StoragePool{volume->storageClass, std::nullopt, unseen});
}

void addInventory(const Inventory& inventory, fit::Supply& supply) {
  Names known;
  for (const auto& host : supply.hosts) known.insert(host->name);
  for (const auto& node : inventory.nodes) {
    if (known.insert(node.name).second) supply.hosts.push_back(std::make_shared<const fit::Host>(hostOf(node)));
  }
  for (const auto& [name, pair] : inventory.storage) {
    if (fit::StoragePool& pool = supply.pools[name]; !pool.free)
      pool = {name, (pair.allocatable - pair.allocated).whole(), "", true};
  }
  if (inventory.leasedIps) supply.freeIps = (inventory.leasedIps->allocatable - inventory.leasedIps->allocated).whole();
}

class AkashProvider final : public fit::Provider {
 public:
  AkashProvider(const Fleet& fleet, const Settings& settings, const Inventory* inventory)
      : fleet_(fleet),
        settings_(settings),
        inventory_(inventory),
        verdicts_(judgeStorage(fleet.storageClasses, settings)),
        nodesAreLabelled_(std::ranges::any_of(
            fleet.nodes, [](const auto& state) { return !labelledClasses(*state->node).empty(); })) {}

  [[nodiscard]] Offer offerOf(const NodeState& state) const override {
    GpuOffer offer = gpuOffer(state, settings_);
    const std::int64_t missing = missingCards(state, offer);
    return {std::move(offer.offered), std::move(offer.notForLease), missing, settings_.excludes(state.node->name)};
  }

  // By the operator's file, else by the nodes' labels, else by the StorageClasses'.
  [[nodiscard]] std::vector<std::string> storageClassesOf(const Node& node) const override {
    if (settings_.config) return akash::storageClassesOf(node.name, verdicts_, settings_);
    if (nodesAreLabelled_) return labelledClasses(node);
    std::vector<std::string> names;
    for (const auto& verdict : verdicts_) names.push_back(verdict.name);
    return names;
  }

  void complete(fit::Supply& supply) const override {
    addFleetPools(fleet_, settings_, supply);
    if (inventory_ != nullptr) addInventory(*inventory_, supply);
  }

 private:
  const Fleet& fleet_;
  const Settings& settings_;
  const Inventory* inventory_;
  std::vector<StorageStatus> verdicts_;
  bool nodesAreLabelled_;
};

}  // namespace

fit::Supply supplyOf(const Fleet& fleet, const Settings& settings, const Inventory* inventory,
                     const fit::Supply* earlier, Shared<ledger::Ledger> ledger) {
  if (!ledger) ledger = std::make_shared<const ledger::Ledger>(ledger::ledgerOf(fleet, settings.catalog));
  return fit::supplyOf(std::move(ledger), AkashProvider(fleet, settings, inventory), earlier);
}

}  // namespace gpumuster::akash
