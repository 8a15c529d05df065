#pragma once

#include <functional>
#include <map>

#include "base/log.h"
#include "kube/client.h"
#include "model/fleet.h"

namespace gpumuster::cluster {

/// From the output of `ceph df --format json`.
Result<std::vector<CephPool>> parseCephDf(std::string_view text);

/// Runs that in the toolbox of the cluster that storage classes call `clusterId`. An error says why, and after "; "
/// what to do.
Result<std::vector<CephPool>> askCeph(kube::Client& client, const std::string& clusterId,
                                      const std::vector<Shared<CephCluster>>& clusters, const std::stop_token& stop);

/// Keeps the readings of some Ceph clusters current. After a failure the last one stands for ten intervals.
class CephMonitor {
 public:
  using Reader = std::function<Result<std::vector<CephPool>>(const std::string& clusterId, const std::stop_token&)>;

  CephMonitor(const Clock& clock, Duration interval, Reader read, log::Problems& problems)
      : clock_(clock), interval_(interval), read_(std::move(read)), problems_(problems) {}

  /// Asks each of the clusters, unless that was done within the last second, and returns how long to wait.
  Duration step(const Names& clusterIds, const std::stop_token& stop);
  [[nodiscard]] const std::vector<CephUsage>& usage() const { return usage_; }

 private:
  const Clock& clock_;
  const Duration interval_;
  const Reader read_;
  log::Problems& problems_;
  std::vector<CephUsage> usage_;
  std::map<std::string, Instant> answeredAt_;
  std::optional<Instant> askedAt_;
};

}  // namespace gpumuster::cluster
