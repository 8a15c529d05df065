#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/symbol.h"
#include "gpus/card.h"
#include "ledger/devices.h"
#include "ledger/scheme.h"
#include "model/finding.h"
#include "model/fleet.h"

// Who holds what on one node. A "share" is a part of one card, from 0 to 1.
namespace gpumuster::ledger {

/// What counts against a card.
struct Charge {
  std::int64_t memoryBytes = 0;
  /// In percent.
  double cores = 0;
  std::int64_t slots = 0;
  double share = 0;

  /// It saturates.
  Charge& operator+=(const Charge& other);
  void raiseTo(const Charge& other);
};

/// One container's hold. The amounts are for each of `count` units, and null where nothing is reserved or known.
struct Holder {
  /// Empty if it is not known, or no container uses the claim.
  Symbol container;
  ContainerRole role = ContainerRole::App;
  /// Cards, slots or instances.
  std::int64_t count = 1;
  std::optional<std::int64_t> memoryBytes;
  std::optional<double> cores;
  double share = 0;
  Symbol migProfile;
  Symbol claim;
  /// Its group's place in the assignment annotation.
  std::size_t group = 0;
  /// Where several use one claim, each is charged its part.
  std::int64_t part = 0;
  std::int64_t parts = 1;

  [[nodiscard]] Charge charge() const;
};

/// What one pod holds of one card through one scheme.
struct Holding {
  /// Null for a ResourceClaim that no pod uses.
  Shared<Pod> pod;
  Shared<ResourceClaim> claim;
  Scheme scheme = Scheme::Whole;
  std::vector<Holder> holders;
  /// The most that its containers need at one time.
  Charge charge;

  [[nodiscard]] const std::string& namespaceName() const {
    return pod ? pod->namespaceName.str() : claim->namespaceName;
  }
  /// Both are empty where there is none.
  [[nodiscard]] std::string_view podName() const { return pod ? pod->name : std::string_view(); }
  [[nodiscard]] std::string workload() const {
    return pod ? pod->devices->workload.str() : "ResourceClaim/" + claim->name;
  }
};

/// A MIG instance that a scheduler can make on a card.
struct Partition {
  std::string profile;
  std::int64_t memoryBytes = 0;
  /// A card has instances of one geometry at a time, and no two whose places overlap.
  std::size_t geometry = 0;
  std::uint64_t places = 0;

  auto operator<=>(const Partition&) const = default;
};

struct MigLayout {
  std::optional<std::size_t> geometry;
  std::uint64_t taken = 0;

  [[nodiscard]] bool admits(const Partition& one) const {
    return geometry.value_or(one.geometry) == one.geometry && (taken & one.places) == 0;
  }
  void add(const Partition& one) { *this = {one.geometry, taken | one.places}; }
  auto operator<=>(const MigLayout&) const = default;
};

/// A card as a sharing scheduler has it on record. Memory and cores may be scaled beyond the hardware's.
struct Registration {
  Scheme scheme = Scheme::VolcanoVgpu;
  std::string id;
  std::string type;
  std::string mode;
  std::int64_t index = 0;
  std::int64_t slots = 0;
  std::int64_t memoryBytes = 0;
  std::int64_t unitBytes = kMebibyte;
  std::int64_t cores = 100;
  /// The kubelet's, which counts its slots.
  std::string resource;
  bool healthy = true;
  /// Its device plugin has gone, and it stands only for the pods that still hold the card.
  bool isLeftOver = false;
  /// Empty unless it is in MIG mode.
  std::vector<Partition> partitions;
  MigLayout layout;
};

struct CardAccount {
  Card card;
  /// What it goes by in findings and metrics: its UUID, else its PCI address, else "#" and its place on the node.
  Symbol id;
  /// Null if nothing hands it out.
  std::optional<Scheme> scheme;
  std::vector<Registration> registrations;
  /// By namespace and pod.
  std::vector<Holding> holdings;
  Charge held;
  /// What can still be had of it. Null while the node has holders whose card is not known, and it could be this one.
  std::optional<double> free;
  /// Set where only certain parts can be had: the sum of those that are left.
  std::optional<double> partsLeft;
  /// Why its scheme hands out none of it just now; empty if nothing says so.
  Symbol withdrawn;
  /// A holder's share of it cannot be worked out.
  bool heldInDoubt = false;

  /// Null if that scheme has not registered it.
  [[nodiscard]] const Registration* registration(Scheme by) const;
  /// What can be promised of its memory.
  [[nodiscard]] std::optional<std::int64_t> capacityBytes() const;
};

/// Holders whose card is not known.
struct Unplaced {
  std::string vendor;
  /// Empty unless the node's cards of that vendor are all of one model.
  std::string model;
  Holding holding;
};

/// Something that can still be handed out: `count` times a share of one card.
struct FreeCapacity {
  Scheme scheme = Scheme::Whole;
  /// Of a device plugin.
  std::string resource;
  std::string model;
  double share = 1;
  std::int64_t count = 1;
  /// Zero if it is not known.
  std::int64_t cardBytes = 0;
  std::int64_t unitBytes = kMebibyte;
  /// False if its card has memory left, but no slot, compute or instance.
  bool usable = true;
  /// Of a registered card: the resource that counts it.
  std::string countResource;
  /// Of a registered card: the compute that is left, in percent.
  std::int64_t cores = kMaxUnits;
  /// Of a device plugin's MIG instances.
  std::string migProfile;
};

struct NodeLedger {
  Shared<NodeState> state;
  /// Ledgers with the same one differ at most in their node's heartbeat.
  Shared<char> stamp = std::make_shared<const char>();
  std::vector<CardAccount> cards;
  std::vector<Unplaced> unplaced;
  /// Whether or not the node takes pods.
  std::vector<FreeCapacity> free;
  std::vector<Finding> findings;
  /// Pods hold an unknown part of the cards, so none is known to be free.
  bool hasOpaqueHolders = false;
  /// Null unless a DRA driver lists GPUs here.
  Shared<DeviceStock> devices;
  /// What the scheduler has left of the node's CPU, memory and pods.
  std::int64_t spareMillicores = 0;
  std::int64_t spareMemoryBytes = 0;
  bool hasPodSlot = true;
  /// Of each pod that holds a GPU: its CPU and memory, and its part of a card if that is less than all. They are here
  /// so that a fleet's medians take no walk through its pods.
  struct PodSize {
    std::int64_t millicores;
    std::int64_t memoryBytes;
    double share = 1;
  };
  std::vector<PodSize> podSizes;

  [[nodiscard]] const Node& node() const { return *state->node; }
  /// In cards.
  [[nodiscard]] double heldTotal() const;
  /// `free`, or nothing on a node that offers no GPUs.
  [[nodiscard]] std::span<const FreeCapacity> onOffer() const {
    return node().offersGpus() ? free : std::span<const FreeCapacity>();
  }
  [[nodiscard]] double freeTotal() const;
  /// How many of the cards may be slots or instances.
  [[nodiscard]] std::int64_t uncertainCards() const;

  /// Calls `visit(holding, card, model)` for each; the card is null if it is not known.
  void forEachHolding(const auto& visit) const {
    for (const CardAccount& account : cards) {
      for (const Holding& holding : account.holdings) visit(holding, &account, account.card.model.name);
    }
    for (const Unplaced& one : unplaced) visit(one.holding, static_cast<const CardAccount*>(nullptr), one.model);
  }
};

/// The peak of the holders' charges, by the rule for a pod's requests. Init containers must come first, in order.
Charge peakOf(const std::vector<Holder>& holders);

/// To six decimals, and never below zero.
double roundShare(double share);

}  // namespace gpumuster::ledger
