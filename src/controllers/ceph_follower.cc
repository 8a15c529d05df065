#include "controllers/ceph_follower.h"

namespace gpumuster::controllers {

CephFollower::CephFollower(kube::Client& client, cluster::LiveFleet& fleet, log::Problems& problems, Duration interval,
                           Duration longestWatch, std::function<Names()> offered, std::function<void()> onReading)
    : fleet_(fleet),
      offered_(std::move(offered)),
      onReading_(std::move(onReading)),
      watcher_(client, systemClock(), fleet, longestWatch, randomSeed()),
      monitor_(
          systemClock(), interval,
          [&client, &fleet](const std::string& id, const std::stop_token& stop) -> Result<std::vector<CephPool>> {
            if (!fleet.knows({kindOf<CephCluster>()}))
              return unavailable("the list of CephClusters is not current; see the log above");
            return cluster::askCeph(client, id, fleet.cephClusters(), stop);
          },
          problems) {
  fleet.subscribe({kindOf<StorageClass>(), kindOf<PersistentVolume>(), kindOf<CephCluster>()},
                  [this](const auto&) { touch(); });
}

void CephFollower::start(Loops& loops) {
  watcher_.start(loops);
  loops.start([this](const std::stop_token& stop) { return step(stop); }, &work_);
}

Duration CephFollower::step(const std::stop_token& stop) {
  const Names clusters = offered_();
  watcher_.follow(
      [&] { return clusters.empty() ? std::nullopt : std::optional(kube::Collection::of(kindOf<CephCluster>())); },
      [](bool) {});
  // The first list wakes this again.
  if (monitor_.usage().empty() && !fleet_.knows({kindOf<CephCluster>()})) return kUntilWoken;
  const std::vector<CephUsage> before = monitor_.usage();
  const Duration wait = monitor_.step(clusters, stop);
  if (monitor_.usage() != before) {
    fleet_.setCephUsage(monitor_.usage());
    onReading_();
  }
  return wait;
}

}  // namespace gpumuster::controllers
