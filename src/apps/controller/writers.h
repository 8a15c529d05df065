#pragma once

#include <optional>
#include <string>

#include "apps/controller/duties.h"
#include "apps/controller/feature_collector.h"
#include "apps/controller/group_writer.h"
#include "apps/controller/health_tracker.h"
#include "apps/controller/label_writer.h"

namespace gpumuster::apps {

struct WriterOptions {
  HealthOptions health;
  kube::ElectionOptions election{.leaseName = kLeaderLease};
  /// If set, changes go here as text, and nothing is written.
  std::function<void(const std::string&)> dryRun;
};

/// All that makes a controller more than a server: the election, and the loops that write while it is won.
class Writers {
 public:
  Writers(kube::Api& api, const Clock& clock, const sources::LiveFleet& fleet,
          const std::function<labels::Settings()>& settings, log::Problems& problems, const WriterOptions& options,
          std::uint64_t seed);

  /// The kinds that must be watched for these families, beyond a fleet's own and the device plugin's ConfigMap.
  static std::vector<ObjectKind> furtherKinds(const labels::Families& families);

  /// It must outlive the loops.
  void start(Loops& loops);
  /// Call once the loops have ended.
  void resign();

  /// As a LiveFleet's listener. A change of the settings counts as one of the storage classes.
  void onChange(ObjectKind kind, const std::string& key);
  /// A dry run never is.
  [[nodiscard]] bool isLeader() const { return election_ && election_->isLeader(); }
  void writeMetrics(MetricsText& metrics) const;

 private:
  Duration elect(DutyElection& election, const std::stop_token& stop);

  ProblemBoard board_;
  std::optional<DutyElection> election_;
  /// As of the election's last step.
  Names held_;
  const Surroundings around_;
  LabelWriter labels_;
  GroupWriter groups_;
  FeatureCollector collector_;
  HealthWriter marks_;
  HealthTracker health_;
  Wakeup groupWork_;
  Wakeup collectorWork_;
};

}  // namespace gpumuster::apps
