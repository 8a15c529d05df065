#pragma once

#include <list>

#include "base/loop.h"
#include "cluster/absent_groups.h"
#include "cluster/live_fleet.h"

namespace gpumuster::cluster {

/// The watches that keep a LiveFleet equal to a cluster: of the fleet's kinds, the ledger's, and any that are added.
class ClusterWatch {
 public:
  /// `maxSilence` is the fleet's.
  ClusterWatch(kube::Api& api, const Clock& clock, LiveFleet& fleet, Duration maxSilence, std::uint64_t seed);

  /// Before start(): a further kind, for which readiness then waits.
  void add(ObjectKind kind);
  /// Before start(): the kinds of jobs or of repair, for which nothing waits.
  void addAuxiliary(kube::Use use);
  /// It must outlive the loops.
  void start(Loops& loops);

  [[nodiscard]] LiveFleet& fleet() const { return fleet_; }
  /// A third of the silence leaves time to notice a dead connection and replace it.
  [[nodiscard]] Duration longestWatch() const { return maxSilence_ / 3; }

 private:
  void watch(ObjectKind kind);

  kube::Api& api_;
  const Clock& clock_;
  LiveFleet& fleet_;
  const Duration maxSilence_;
  const std::uint64_t seed_;
  std::set<ObjectKind> added_;
  AbsentGroups absentGroups_{api_, clock_, longestWatch() / 2};
  std::list<kube::Watcher> watchers_;
};

}  // namespace gpumuster::cluster
