#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/health.h"
#include "model/object.h"
#include "model/repair.h"

// The objects that hold the incidents and bound the repairs.
namespace gpumuster {

/// One fault of one card, from its start to its end.
struct CardIncident {
  std::string node;
  std::string pciAddress;
  std::string code;
  Severity severity = Severity::Failed;
  std::optional<std::int64_t> xid;
  std::string summary;
  std::vector<std::string> evidence;
  std::optional<Remedy> remedy;
  /// It put every NVIDIA card of the machine out of use.
  bool allCards = false;
  /// By the API server's clock.
  WallTime began;
  /// An event that fails no card ends as it begins.
  std::optional<WallTime> ended;
  std::string endedBy;
  /// The finding's latest time, by its source's clock, which tells it from a later one of the same cause.
  std::optional<WallTime> seen;
  std::string bootId;
  std::string driverVersion;
  /// As "namespace/name": those that held the card then, and those that may have.
  std::vector<std::string> pods;
  std::vector<std::string> possiblePods;
  /// It was learnt of so late that its holders may have gone.
  bool isLate = false;
  std::vector<RepairStep> steps;

  bool operator==(const CardIncident&) const = default;
};

/// A CardHistory object: of one card, or of a machine's faults that are no one card's.
struct CardHistory {
  std::string name;
  /// Empty until it is stored.
  std::string resourceVersion;
  std::string uuid;
  std::string product;
  CardIdentity identity;
  /// Oldest first.
  std::vector<CardIncident> incidents;
  /// How many failures have made way for later ones.
  std::int64_t forgotten = 0;
  /// Why it cannot be read; empty if it can.
  std::string error;

  bool operator==(const CardHistory&) const = default;
};

/// The repairing controller's flags, with its limits as numbers of nodes.
struct RepairPolicy {
  RepairLevel level = RepairLevel::Off;
  /// Only a person's request starts a repair.
  bool onRequest = false;
  std::int64_t atOnce = 1;
  std::int64_t inTotal = 1;
  std::int64_t stopAt = 1;
  /// The kinds of pod that may be evicted although that does harm.
  std::vector<std::string> evicts;
  std::chrono::seconds drainTimeout = 1h;
  std::chrono::seconds stepTimeout = 30min;
  std::chrono::seconds quietPeriod = 5min;
  bool hasJob = false;
  /// The controller's namespace.
  std::string writer;

  bool operator==(const RepairPolicy&) const = default;
};

/// The right to have one node out of service. It is taken before the Node is written, and given up only once that Node
/// shows the repair of this number to be over, so no write that comes late can pass a bound.
struct RepairSlot {
  std::string node;
  std::string uid;
  std::int64_t number = 0;
  /// It then counts only towards the total.
  bool isHeld = false;

  bool operator==(const RepairSlot&) const = default;
};

/// A node that has gone, on which a fault before that time may have been missed.
struct UnwatchedNode {
  WallTime until;
  std::string name;

  auto operator<=>(const UnwatchedNode&) const = default;
};

constexpr const char* kRepairBudgetName = "cluster";

/// The one RepairBudget object. It is only ever replaced under its version, so two leaders cannot both take its last
/// slot.
struct RepairBudget {
  static constexpr Duration kRenewal = 10min;

  std::string name = kRepairBudgetName;
  std::string resourceVersion;
  RepairPolicy policy;
  std::vector<RepairSlot> slots;
  /// Set once too many nodes have failed together, until a person resumes.
  std::optional<WallTime> stoppedAt;
  std::string stopReason;
  std::optional<WallTime> resumedAt;
  /// A controller has run without a long break between these two times.
  WallTime since;
  WallTime renewed;
  /// The latest. It is here because the report goes with its Node.
  std::optional<UnwatchedNode> unwatched;
  /// Why it cannot be read; empty if it can.
  std::string error;

  [[nodiscard]] bool isKept(WallTime now) const { return error.empty() && now - renewed <= 2 * kRenewal; }
  /// Null if the node has none.
  [[nodiscard]] const RepairSlot* slotOf(std::string_view node) const {
    const auto found = std::ranges::find(slots, node, &RepairSlot::node);
    return found == slots.end() ? nullptr : &*found;
  }
  bool operator==(const RepairBudget&) const = default;
};

/// Another operator's claim on a node. medik8s and NVIDIA each have a kind of this name.
struct NodeMaintenance {
  std::string namespaceName;
  std::string name;
  std::string nodeName;
};
struct Medik8sMaintenance : NodeMaintenance {};
struct NvidiaMaintenance : NodeMaintenance {};

/// What only incidents and repair need.
struct RepairInputs {
  /// By name.
  std::map<std::string, Shared<CardHistory>, std::less<>> histories;
  /// Those that have an incident on each node.
  std::map<std::string, std::vector<Shared<CardHistory>>, std::less<>> historiesByNode;
  /// Null if there is none.
  Shared<RepairBudget> budget;
  /// By node: the name of a NodeMaintenance.
  std::map<std::string, std::string, std::less<>> maintenances;
  /// The kinds that a cluster has, and that have not been listed.
  std::set<ObjectKind> unlisted;

  [[nodiscard]] std::span<const Shared<CardHistory>> historiesOn(std::string_view node) const {
    const auto found = historiesByNode.find(node);
    return found == historiesByNode.end() ? std::span<const Shared<CardHistory>>() : found->second;
  }
};

}  // namespace gpumuster
