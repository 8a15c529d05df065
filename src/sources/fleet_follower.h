#pragma once

#include <optional>

#include "base/loop.h"
#include "cluster/cluster_watch.h"
#include "cluster/live_fleet.h"
#include "node/health_watcher.h"
#include "sources/external_health.h"

namespace gpumuster::sources {

/// Keeps a LiveFleet equal to the selected sources: it watches the cluster, and asks this machine and Prometheus again
/// and again.
class FleetFollower {
 public:
  struct Timing {
    Duration maxApiSilence = 1min;
    Duration scanInterval = 1min;
    Duration prometheusInterval = 1min;
  };

  /// The data sources must outlive it.
  FleetFollower(const DataSources& dataSources, node::ScanOptions scan, Timing timing, log::Problems& problems);

  /// Enters the files and this machine. Fails only if that cannot be scanned.
  Result<> prepare();
  /// It must outlive the loops.
  void start(Loops& loops);

  [[nodiscard]] cluster::LiveFleet& fleet() { return fleet_; }
  /// Null if no cluster is among the sources.
  [[nodiscard]] cluster::ClusterWatch* watch() { return watch_ ? &*watch_ : nullptr; }

 private:
  /// With null, the kernel log has news.
  void updateLocal(const node::Observation* observation);
  Duration refreshExternalHealth(const std::stop_token& stop);

  const DataSources& dataSources_;
  const node::ScanOptions scan_;
  const Timing timing_;
  cluster::LiveFleet fleet_;
  std::optional<cluster::ClusterWatch> watch_;
  log::Problems& problems_;
  ExternalHealthSource externalHealth_;
  std::mutex localMutex_;
  node::Scan local_;
  std::optional<node::Observation> observed_;
  std::optional<node::HealthWatcher> health_;
  std::optional<node::Scanner> scanner_;
};

}  // namespace gpumuster::sources
