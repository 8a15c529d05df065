#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/card_use.h"
#include "model/objects.h"
#include "model/repair_objects.h"

namespace gpumuster {

/// Everything known about one node.
struct NodeState {
  /// Never null in a Fleet.
  Shared<Node> node;
  Shared<StoredReport> stored;
  /// That of the daemon which wrote `stored`.
  Shared<Heartbeat> heartbeat;
  /// The pods that hold resources here, by namespace and name.
  std::vector<Shared<Pod>> pods;
  /// By name and namespace.
  std::vector<Shared<NodeFeature>> features;
  /// By name, of every generation.
  std::vector<Shared<ResourceSlice>> slices;
  /// Those that hold a GPU here, by namespace and name.
  std::vector<Shared<ResourceClaim>> claims;
  /// Null if no source but its daemon speaks of it.
  Shared<ExternalHealth> external;
  /// The failed cards that are not to be handed out.
  std::vector<CardId> withheld;
  /// Its last report, if that held a failure and has been deleted.
  Shared<NodeReport> deletedReport;

  /// Null if there is none, or if it describes an earlier Node of this name.
  [[nodiscard]] const NodeReport* report() const;
};

/// An object that another one refers to. An empty namespace stands for any.
struct ObjectName {
  std::string namespaceName;
  std::string name;
};

/// The objects on which any node's labels may depend. Each list is sorted by name.
struct LabelInputs {
  std::vector<Shared<StorageClass>> storageClasses;
  std::vector<Shared<RuleObject>> rules;
  std::vector<Shared<FeatureGroup>> groups;
  std::vector<Shared<Namespace>> namespaces;
  std::vector<Shared<ClusterPolicy>> policies;
  std::vector<Shared<ConfigMap>> configMaps;
  std::vector<Shared<DaemonSet>> daemonSets;

  /// The device plugin's ConfigMap: the chosen one, else the ClusterPolicy's.
  [[nodiscard]] std::optional<ObjectName> pluginConfigMap(const std::optional<ObjectName>& chosen) const;
};

/// What `ceph df` says of one pool, in bytes before replication.
struct CephPool {
  std::string name;
  Quantity stored;
  /// How much more could be written.
  Quantity available;
  bool operator==(const CephPool&) const = default;
};

struct CephUsage {
  /// As storage classes name it.
  std::string cluster;
  /// Null if no reading is recent enough to go by.
  std::optional<std::vector<CephPool>> pools;
  /// Why the latest attempt failed; empty if it did not.
  std::string problem;
  bool operator==(const CephUsage&) const = default;
};

/// What Prometheus and saved captures say.
struct ExternalHealthIndex {
  std::map<std::string, Shared<ExternalHealth>> byNode;
  /// Of machines that are none of the fleet's nodes, by the names that their sources give them, if any.
  std::vector<std::pair<std::string, Shared<ExternalHealth>>> unmatchedHosts;
  /// The servers and files that were named, and could not be read in full.
  std::vector<Unchecked> unread;
  /// The servers that were only looked for, and the files that say nothing of health.
  std::vector<Unchecked> notFound;
  std::map<std::string, std::vector<CardUse>> useByNode;
};

/// In cards. Beyond the limit, failed cards stay on offer.
struct Withholding {
  std::int64_t failed = 0;
  std::int64_t withheld = 0;
  std::int64_t limitPercent = 0;

  [[nodiscard]] bool isLimited() const { return withheld < failed; }
};

struct JobObject;

/// Jobs, queues and quotas, which only some views need.
struct JobInputs {
  /// Of every kind, in no order.
  std::vector<Shared<JobObject>> jobs;
  /// Kueue's Workloads are in no order, and so cannot be looked up.
  ObjectSet others;
  /// The kinds that a cluster has, and that have not been listed.
  std::set<ObjectKind> unlisted;
};

/// That what is known is old.
struct Staleness {
  /// When it was last known to be current.
  WallTime since;
  std::string reason;
};

/// The immutable state of the cluster, which every source fills and every output reads. Successive Fleets share what
/// did not change.
struct Fleet {
  /// Each is sorted by name.
  std::vector<Shared<NodeState>> nodes;
  std::vector<Shared<StorageClass>> storageClasses;
  std::vector<Shared<PersistentVolume>> volumes;
  std::vector<CephUsage> ceph;
  Shared<LabelInputs> labelInputs;
  /// The unbound pods that may want a device, and all claims; each sorted by "namespace/name".
  std::vector<Shared<Pod>> waiting;
  std::vector<Shared<ResourceClaim>> claims;
  /// The Failed pods that may have wanted a device, sorted likewise.
  std::vector<Shared<Pod>> failed;
  /// The slices of GPUs that belong to no one node.
  std::vector<Shared<ResourceSlice>> detachedSlices;
  /// The objects of the ledger's kinds that belong to no node.
  Shared<ObjectSet> others = std::make_shared<const ObjectSet>();
  Shared<JobInputs> jobInputs = std::make_shared<const JobInputs>();
  Shared<RepairInputs> repairInputs = std::make_shared<const RepairInputs>();
  /// The kinds that an API server has listed. Files may just have left a kind out.
  std::set<ObjectKind> listedKinds;
  Shared<ExternalHealthIndex> externalHealth = std::make_shared<const ExternalHealthIndex>();
  Withholding withholding;
  /// When its snapshot was taken, if it is one; ages are then as of that time.
  std::optional<WallTime> takenAt;
  /// Set if nothing but this namespace's pods and claims could be read. Its nodes are then only names.
  std::string onlyNamespace;

  /// Null if there is none of that name.
  [[nodiscard]] Shared<NodeState> node(std::string_view name) const;
  /// Whether a node has GPUs in ResourceSlices, or a pod has a ResourceClaim.
  [[nodiscard]] bool usesDra() const;
  [[nodiscard]] const ResourceClaim* claim(std::string_view namespaceName, std::string_view name) const;
  [[nodiscard]] const ClaimTemplate* claimTemplate(std::string_view namespaceName, std::string_view name) const;
  [[nodiscard]] const StorageClass* storageClass(std::string_view name) const;
};

}  // namespace gpumuster
