#pragma once

#include "kube/moving_watcher.h"
#include "sources/ceph.h"
#include "sources/live_fleet.h"

namespace gpumuster::apps {

/// Keeps a LiveFleet's Ceph usage current. While no Ceph class is offered it asks for nothing, and so needs no
/// permission.
class CephFollower {
 public:
  /// `offered` gives the Ceph clusters to follow, and `onReading` is called when their usage has changed.
  CephFollower(kube::Client& client, sources::LiveFleet& fleet, log::Problems& problems, Duration interval,
               Duration longestWatch, std::function<Names()> offered, std::function<void()> onReading);

  /// Storage classes, volumes, CephClusters or the settings have changed.
  void touch() { work_.notify(); }
  /// It must outlive the loops.
  void start(Loops& loops);

 private:
  Duration step(const std::stop_token& stop);

  sources::LiveFleet& fleet_;
  const std::function<Names()> offered_;
  const std::function<void()> onReading_;
  kube::MovingWatcher watcher_;
  sources::CephMonitor monitor_;
  Wakeup work_;
};

}  // namespace gpumuster::apps
