#pragma once

#include <list>
#include <optional>

#include "base/loop.h"
#include "host/health_keeper.h"
#include "sources/live_fleet.h"
#include "sources/witness_panel.h"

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

  /// The selection must outlive it.
  FleetFollower(const Selection& selection, host::ScanOptions scan, Timing timing, log::Problems& problems,
                LiveFleet::Listener listener);

  /// Enters the files and this machine. Fails only if that cannot be scanned.
  Result<> prepare();
  /// Before start(): a further kind, for which readiness then waits.
  void watchAlso(ObjectKind kind);
  /// It must outlive the loops.
  void start(Loops& loops);

  [[nodiscard]] LiveFleet& fleet() { return fleet_; }
  /// A third of the silence leaves time to notice a dead connection and replace it.
  [[nodiscard]] Duration longestWatch() const { return timing_.maxApiSilence / 3; }

 private:
  /// With null, the kernel log has news.
  void updateLocal(const host::Observation* observation);
  Duration consultWitnesses(const std::stop_token& stop);

  const Selection& selection_;
  const host::ScanOptions scan_;
  const Timing timing_;
  LiveFleet fleet_;
  std::vector<ObjectKind> kinds_{kFleetKinds.begin(), kFleetKinds.end()};
  std::list<kube::Watcher> watchers_;
  log::Problems& problems_;
  WitnessPanel panel_;
  std::mutex localMutex_;
  host::Scan local_;
  std::optional<host::Observation> observed_;
  std::optional<host::HealthKeeper> health_;
  std::optional<host::Scanner> scanner_;
};

}  // namespace gpumuster::sources
