#include "akash/inventory.h"

#include <algorithm>
#include <tuple>

#include "akash/capacity.h"
#include "akash/offer.h"
#include "akash/storage.h"
#include "ledger/accounts.h"

namespace gpumuster::akash {
namespace {

ResourcePair toPair(const Account& account) {
  return {account.allocatable, account.allocatable - account.available, account.capacity};
}

InventoryNode describeNode(const NodeState& state, const std::vector<StorageVerdict>& verdicts,
                           const Settings& settings) {
  const NodeAccounts accounts = accountsOf(state);
  InventoryNode node{.name = state.node->name,
                     .cpu = toPair(accounts.cpu),
                     .memory = toPair(accounts.memory),
                     .gpu = toPair(accounts.akashGpu),
                     .ephemeralStorage = toPair(accounts.ephemeralStorage),
                     .storageClasses = storageClassesOf(state.node->name, verdicts, settings)};
  if (const NodeReport* report = state.report(); report != nullptr && report->cpu) node.cpuInfo = *report->cpu;
  for (auto& card : gpuOffer(state, settings).offered) node.gpuInfo.push_back(std::move(card.model));
  std::ranges::stable_sort(node.gpuInfo, {},
                           [](const CatalogEntry& card) { return std::tie(card.vendor, card.name, card.memorySize); });
  return node;
}

}  // namespace

Inventory buildInventory(const Fleet& fleet, const Settings& settings) {
  const auto verdicts = judgeStorage(fleet.storageClasses, settings);
  Inventory inventory;
  for (const auto& state : fleet.nodes) {
    if (whyNotInInventory(*state->node, settings).empty())
      inventory.nodes.push_back(describeNode(*state, verdicts, settings));
  }
  for (const auto& verdict : verdicts) {
    if (!verdict.offered) continue;
    Quantity localDisks;
    for (const auto& node : inventory.nodes) {
      if (std::ranges::binary_search(node.storageClasses, verdict.name))
        localDisks += node.ephemeralStorage.allocatable;
    }
    if (const auto account = measureStorage(*fleet.storageClass(verdict.name), fleet, localDisks))
      inventory.storage.push_back({verdict.name, *account});
  }
  return inventory;
}

}  // namespace gpumuster::akash
