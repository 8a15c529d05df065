#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "akash/inventory.h"
#include "cluster/snapshot.h"
#include "health/cluster/withholding.h"
#include "kube/client.h"
#include "kube/kind_table.h"
#include "model/fleet.h"
#include "node/scanner.h"
#include "sources/prometheus.h"

namespace gpumuster::sources {

/// The source flags.
struct SourceOptions {
  std::string kubeconfig;
  std::string context;
  std::vector<std::string> files;
  bool local = false;
  node::ScanOptions scan;
  /// Warn if saved nodes come without pods.
  bool needsPods = true;
  /// Whether one of the files may be an Akash provider's inventory.
  bool takesInventory = false;
  /// Whether captures and Prometheus are enough, with no Node.
  bool isOfHealth = false;
  PrometheusOptions prometheus;
  std::string pricesFile;
  std::int64_t maxWithheldPercent = health::kDefaultMaxWithheldPercent;

  /// If set, it is shown every object that is read.
  cluster::Recorder* recorder = nullptr;

  [[nodiscard]] bool namesAny() const { return !kubeconfig.empty() || !context.empty() || !files.empty() || local; }
};

/// The sources that the flags select. Where two have the same object, the cluster's counts, then a file's.
struct DataSources {
  /// Null if no cluster is among them.
  std::shared_ptr<kube::Client> cluster;
  bool local = false;
  /// What the files hold.
  std::vector<Object> saved;
  std::optional<akash::Inventory> inventory;
  /// "examples/fleet and this machine".
  std::string description;
  /// Set if they tell of health alone: what to answer a question about the nodes.
  std::optional<Error> lackOfNodes;
  /// There is no cluster, and the files hold nodes and no pods.
  bool lacksPods = false;
  std::vector<HealthSample> captures;
  /// What of the files was not read: that which could change an answer about health, and the rest.
  std::vector<Unchecked> unreadFiles;
  std::vector<Unchecked> passedOverFiles;
  PrometheusOptions prometheus;
  health::Limits limits;
  std::int64_t maxWithheldPercent = health::kDefaultMaxWithheldPercent;
  std::vector<std::pair<std::string, std::string>> schedulerScrapes;
  std::optional<cluster::SnapshotExtras> snapshot;
  cluster::Recorder* recorder = nullptr;
  /// What selected them.
  SourceOptions options;
  /// When the files were read, and their stampOf() just before.
  std::optional<WallTime> readAt;
  std::string filesStamp;

  /// The time against which ages are taken, if it is not the present.
  [[nodiscard]] std::optional<WallTime> takenAt() const {
    return snapshot && !cluster && !local ? std::optional(snapshot->takenAt) : std::nullopt;
  }
  /// That time, else the present by the API server's clock if there is a cluster, else by this machine's.
  [[nodiscard]] WallTime now() const {
    return takenAt().value_or(cluster ? cluster->serverTime(systemClock()) : systemClock().wallTime());
  }
};

/// Reads the files and logs what it skips. With no flag but --prometheus, it selects the current cluster if one is
/// configured, else this machine unless that Prometheus is enough. A kubeconfig that is wrong selects the cluster,
/// whose calls will then say what is wrong.
Result<DataSources> selectSources(const SourceOptions& options);

/// The same sources, with the files as they are now.
Result<DataSources> withFilesReadAgain(const DataSources& earlier);

/// The flags' choices, with no source yet.
DataSources noDataSources(const SourceOptions& options);

Error noSuchNode(const std::string& name, const std::string& description);

/// Told "pods" and how many have been read so far.
using Progress = std::function<void(const std::string&, std::size_t)>;

/// How much of a cluster to read.
struct Scope {
  std::vector<ObjectKind> kinds = kube::kindsFor(kube::Use::Fleet);
  std::optional<ObjectName> pluginConfigMap;
  /// If set, other nodes may be left out.
  std::string node;
  /// If set, it picks by the storage classes which Ceph clusters to ask for their usage.
  std::function<Names(const std::vector<Shared<StorageClass>>&)> cephClusters;
  /// Whether to read what the ledger needs besides.
  bool withLedger = true;
  /// Whether the device plugin's ConfigMap comes with the ClusterPolicies.
  bool withPluginConfig = false;
  /// Beside a named Prometheus, a cluster that cannot be read is then left out and is among the `unread`.
  bool mayLackCluster = false;
  /// Whether to read the jobs and queues too.
  bool withJobs = false;
  /// And the incidents and the repairs.
  bool withRepairs = false;
};

/// Why the cluster was left out of that fleet, if it was.
std::optional<Error> unreadCluster(const Fleet& fleet);

/// The Fleet as it is now. Nodes, pods and any claims must be readable; the lack of any other kind is a warning.
Result<Shared<Fleet>> readFleetOnce(const DataSources& dataSources, const node::ScanOptions& scan, const Scope& scope,
                                    const Progress& progress);

}  // namespace gpumuster::sources
