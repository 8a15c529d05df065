#pragma once

#include "cluster/ceph.h"
#include "cluster/live_fleet.h"
#include "kube/moving_watcher.h"

namespace gpumuster::controllers {

/// Keeps a LiveFleet's Ceph usage current. While no Ceph class is offered it asks for nothing, and so needs no
/// permission.
class CephFollower {
 public:
  /// `offered` gives the Ceph clusters to follow, and `onReading` is called when their usage has changed.
  CephFollower(kube::Client& client, cluster::LiveFleet& fleet, log::Problems& problems, Duration interval,
               Duration longestWatch, std::function<Names()> offered, std::function<void()> onReading);

  /// The settings have changed.
  void touch() { work_.notify(); }
  /// It must outlive the loops.
  void start(Loops& loops);

 private:
  Duration step(const std::stop_token& stop);

  cluster::LiveFleet& fleet_;
  const std::function<Names()> offered_;
  const std::function<void()> onReading_;
  kube::MovingWatcher watcher_;
  cluster::CephMonitor monitor_;
  Wakeup work_;
};

}  // namespace gpumuster::controllers
