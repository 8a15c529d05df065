#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/intern.h"
#include "base/symbol.h"
#include "base/time.h"
#include "model/device_objects.h"
#include "model/feature_objects.h"
#include "model/label_set.h"
#include "model/object.h"
#include "model/pod_devices.h"
#include "model/readings.h"
#include "model/report.h"
#include "model/resources.h"
#include "model/taint.h"

// Kubernetes objects, cut down to the fields in use.
namespace gpumuster {

/// Marks the Leases that are node daemons' heartbeats.
constexpr std::string_view kHeartbeatLabel = "gpumuster.dev/heartbeat";

/// The field manager under which the controller and the commands write.
constexpr std::string_view kControllerManager = "gpumuster";

struct Condition {
  /// "True", "False" or "Unknown"; empty if the object has no such condition.
  std::string status;
  std::string reason;
  std::string message;

  bool operator==(const Condition&) const = default;
};

struct Node {
  std::string name;
  std::string uid;
  std::string resourceVersion;
  LabelSet labels;
  LabelSet annotations;
  std::vector<Taint> taints;
  bool ready = false;
  bool cordoned = false;
  /// A field manager other than gpumuster has set that. It is known only of a Node that has had a repair.
  bool isCordonShared = false;
  Resources capacity;
  Resources allocatable;
  /// Its kHealthCondition.
  Condition health;
  std::optional<WallTime> created;

  [[nodiscard]] bool takesPods() const { return ready && !cordoned; }
  /// Empty unless it takes no pods, is tainted for a failed card, or is about to be removed. Nothing is free on it
  /// then.
  [[nodiscard]] std::string_view whyNoGpusOnOffer() const;
  [[nodiscard]] bool offersGpus() const { return whyNoGpusOnOffer().empty(); }
  [[nodiscard]] bool hasTaint(std::string_view key) const;
  [[nodiscard]] bool isExemptFromRepair() const { return labelValue(labels, kNoRepairLabel) == "true"; }
  [[nodiscard]] ObjectReference reference() const { return {kindOf<Node>(), "", name, uid}; }
  bool operator==(const Node&) const = default;
};

/// What decides whether a pod can be moved, and where to. Equal ones are one object.
struct PodMobility {
  enum class Maker : std::uint8_t { Nobody, Controller, DaemonSet, Kubelet };

  Maker maker = Maker::Nobody;
  bool hasEmptyDir = false;
  /// One of those is not in memory.
  bool hasLocalData = false;
  bool isTerminating = false;
  std::int32_t priority = 0;
  std::string priorityClass;
  /// Its controller, as "batch/Job/train".
  std::string owner;
  std::vector<std::string> volumeClaims;
  /// As JSON, which is read only for a plan: the members of its spec that choose among nodes, and its labels.
  SharedText placement;
  std::string labels;
  bool operator==(const PodMobility&) const = default;
};

struct Pod {
  Symbol namespaceName;
  std::string name;
  Symbol nodeName;
  /// Succeeded or Failed.
  bool finished = false;
  /// It has required anti-affinity, which can keep other pods away.
  bool repelsPods = false;
  /// In seconds since 1970, which fit beside the flags; zero if it is not known.
  std::uint32_t createdAt = 0;
  /// As the scheduler charges it.
  Resources request;
  /// The size limits of its memory-backed emptyDir volumes.
  Quantity memoryVolumes;
  /// Null unless it has an extended resource, a ResourceClaim or an annotation for sharing GPUs, and if it Succeeded.
  Shared<PodDevices> devices;
  /// Null once it has finished.
  Shared<PodMobility> mobility;
  /// std::hash of its UID, by which a process's pod is found. Only `devices` keeps the text.
  std::size_t uidHash = 0;

  [[nodiscard]] bool holdsResources() const { return !nodeName.empty() && !finished; }
  [[nodiscard]] bool awaitsDevices() const { return devices && nodeName.empty() && !finished && !devices->terminating; }
  [[nodiscard]] bool failedWithDevices() const { return devices && finished; }
  bool operator==(const Pod&) const = default;
};

/// A NodeReport object. It is named after its node.
struct StoredReport {
  std::string name;
  /// The Nodes that own it. A node that was recreated under its name has another UID.
  std::vector<std::string> ownerUids;
  /// Null if it is malformed and no earlier version is known.
  std::shared_ptr<const NodeReport> report;
  /// Why its latest version was refused; empty if it was not.
  std::string error;
  std::optional<WallTime> created;
  /// Only of this machine, since no reading is ever stored.
  std::vector<CardSample> samples;
};

/// Clocks that differ by less are taken to agree. A write can take a third of that to arrive.
constexpr Duration kClockTolerance = 30s;

/// A Lease. Times are by the API server's clock, unless that has left no stamp on it.
struct Heartbeat {
  /// The Lease's "namespace/name".
  std::string key;
  std::string nodeName;
  WallTime renewed;
  Duration validFor{0};
  /// Of any Lease, heartbeat or not.
  bool held = false;
  std::optional<WallTime> created;
  /// How far its writer's clock was ahead of the API server's.
  Duration clockSkew{0};

  [[nodiscard]] bool hasExpired(WallTime now) const { return now - renewed > validFor; }
  [[nodiscard]] bool isFromTheFuture(WallTime now) const { return renewed - now > kClockTolerance; }
  [[nodiscard]] bool isStale(WallTime now) const { return hasExpired(now) || isFromTheFuture(now); }
  [[nodiscard]] bool showsWrongClock(WallTime now) const {
    return std::chrono::abs(clockSkew) > kClockTolerance || isFromTheFuture(now);
  }
};

struct StorageClass {
  std::string name;
  std::string provisioner;
  Labels labels;
  /// For claims that name no class.
  bool isDefault = false;
  /// Of a Ceph class: its cluster, and the pool that holds its data.
  std::string cephCluster;
  std::string cephPool;
};

/// Rook's.
struct CephCluster {
  std::string namespaceName;
  std::string name;
};

struct PersistentVolume {
  std::string name;
  std::string storageClass;
  Quantity capacity;
  /// The name or hostname label of the one node that it is tied to; empty if it does not say.
  std::string host;
  /// "namespace/name" of its claim, if it has a host.
  std::string claim;
};

struct Namespace {
  std::string name;
  Labels labels;
};

struct ConfigMap {
  std::string namespaceName;
  std::string name;
  Labels data;
};

struct DaemonSet {
  std::string namespaceName;
  std::string name;
  /// The label keys in its node selector and its required node affinity.
  Names selectedKeys;
  /// Null if it is being deleted, is tied to one node by name, or has a spec that cannot be read.
  Shared<PodPlacement> placement;
  bool onHostNetwork = false;
  /// Its pods ask for an extended resource or a ResourceClaim.
  bool wantsDevices = false;
  /// If it is kured's: the nodes that hold its lock.
  Names rebootingNodes;
};

/// Whether it could be any kind's name: "Node", and not "node".
bool isKindName(std::string_view kind);

}  // namespace gpumuster
