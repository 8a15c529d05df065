#pragma once

#include <optional>
#include <string>

#include "apps/controller/feature_collector.h"
#include "apps/controller/group_writer.h"
#include "apps/controller/health_writer.h"
#include "apps/controller/label_writer.h"
#include "apps/controller/server.h"
#include "kube/leader_election.h"
#include "sources/settings_loader.h"

namespace gpumuster::apps {

/// All that makes a controller more than a server: the election, and the loops that write while it is won.
class Writers {
 public:
  Writers(kube::Api& api, const sources::LiveFleet& fleet, const sources::SettingsLoader& loader,
          log::Problems& problems, const ServerOptions& options);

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
  ProblemBoard board_;
  std::optional<kube::LeaderElection> election_;
  const Surroundings around_;
  LabelWriter labels_;
  GroupWriter groups_;
  FeatureCollector collector_;
  HealthWriter health_;
  Wakeup healthWork_;
  Wakeup labelWork_;
  Wakeup groupWork_;
  Wakeup collectorWork_;
};

}  // namespace gpumuster::apps
