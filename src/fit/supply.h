#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "akash/inventory.h"
#include "fit/card_stock.h"
#include "fit/shares.h"
#include "fit/workload.h"
#include "ledger/ledger.h"

// What there is to place it on.
namespace gpumuster::fit {

constexpr std::string_view kCordonTaint = "node.kubernetes.io/unschedulable";
constexpr std::string_view kNotReadyTaint = "node.kubernetes.io/not-ready";

/// All about a node that decides who may use it, but for its labels. Most nodes are like many others in this.
struct Traits {
  /// Those that keep pods away, with the ones that a cordon or not being ready stands for.
  std::vector<Taint> taints;
  bool excludedFromAkash = false;
  std::string arch;
  std::vector<std::string> storageClasses;
  std::vector<CardKind> kinds;
  SchemeSet schemes = 0;
  bool operator==(const Traits&) const = default;
};

struct Host {
  std::string name;
  /// Null if it is known only from a provider's inventory, which has no labels or taints.
  Shared<NodeState> state;
  Traits traits;
  /// As the scheduler sees it.
  Amounts free;
  /// Akash also counts volumes in memory.
  std::int64_t leasableMemory = 0;
  CardStock stock;
  bool hasRepellingPods = false;
};

struct StoragePool {
  /// Classes with the same one draw on the same space.
  std::string store;
  /// Null if it is not known; `problem` then says why.
  std::optional<std::int64_t> free;
  std::string problem;
  bool leased = false;
  /// Its volumes are directories on the nodes' own disks.
  bool isLocal = false;
};

struct Supply {
  /// In the order in which to fill them: nodes without free GPUs first, and then the fullest.
  std::vector<Shared<Host>> hosts;
  /// The distinct traits, and which of them each host has.
  std::vector<const Traits*> traits;
  std::vector<std::uint32_t> traitsOfHost;
  /// What each host has free of the resources that nearly every workload needs. kCards is by the sure outlook.
  struct Basics {
    std::int64_t cards, cpu, memory, leasableMemory, ephemeralStorage, pods;
  };
  std::vector<Basics> basics;

  Shared<ledger::Ledger> ledger;
  /// Null for a host that only an inventory has.
  std::vector<const ledger::NodeLedger*> ledgerOfHost;

  std::map<std::string, StoragePool, std::less<>> pools;
  std::string defaultClass;
  std::optional<std::int64_t> freeIps;
  bool hasRepellingPods = false;
};

/// Sets `isLocal` of each claim that one replica has to itself.
void markLocalClaims(Demand& demand, const Supply& supply);

/// The fleet's nodes, and those that only the inventory has. `earlier`, if made with the same settings, saves the work
/// for nodes that have not changed, and so does the fleet's `ledger`.
Supply supplyOf(const Fleet& fleet, const akash::Settings& settings, const akash::Inventory* inventory = nullptr,
                const Supply* earlier = nullptr, Shared<ledger::Ledger> ledger = nullptr);

}  // namespace gpumuster::fit
