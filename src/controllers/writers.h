#pragma once

#include <optional>
#include <string>

#include "cluster/cluster_watch.h"
#include "controllers/duties.h"
#include "controllers/feature_collector.h"
#include "controllers/group_writer.h"
#include "controllers/health_tracker.h"
#include "controllers/label_writer.h"
#include "controllers/repair_loop.h"
#include "kube/moving_watcher.h"

namespace gpumuster::controllers {

struct WriterOptions {
  HealthOptions health;
  kube::ElectionOptions election{.leaseName = kLeaderLease};
  /// If set, changes go here as text, and nothing is written.
  std::function<void(const std::string&)> dryRun;
  RepairOptions repair;
};

/// All that makes a controller more than a server: the election, and the loops that write while it is won.
class Writers {
 public:
  /// It adds the kinds that its labels depend on to `watch`, which must not have started.
  Writers(kube::Api& api, const Clock& clock, cluster::ClusterWatch& watch,
          const std::function<labels::Settings()>& settings, log::Problems& problems, const WriterOptions& options,
          std::uint64_t seed);

  /// It must outlive the loops.
  void start(Loops& loops);
  /// Call once the loops have ended.
  void resign();

  /// The settings have changed, or what this controller is to write.
  void reconcileAll();

  /// A dry run never is.
  [[nodiscard]] bool isLeader() const { return election_ && election_->isLeader(); }
  void writeMetrics(MetricsText& metrics) const;

 private:
  void subscribe(cluster::ClusterWatch& watch);
  void followPluginConfig(cluster::LiveFleet& fleet);
  Duration elect(DutyElection& election, const std::stop_token& stop);

  ProblemBoard board_;
  std::optional<DutyElection> election_;
  /// As of the election's last step.
  Names held_;
  const ControllerContext context_;
  LabelWriter labels_;
  GroupWriter groups_;
  FeatureCollector collector_;
  HealthWriter healthWriter_;
  HealthTracker health_;
  /// Null for a controller that is asked for nothing about health.
  std::optional<RepairLoop> repair_;
  /// Of the device plugin's ConfigMap, for the gfd family.
  std::optional<kube::MovingWatcher> pluginConfig_;
  Wakeup groupWork_;
  Wakeup collectorWork_;
};

}  // namespace gpumuster::controllers
