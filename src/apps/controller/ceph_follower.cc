#include "apps/controller/ceph_follower.h"

namespace gpumuster::apps {

CephFollower::CephFollower(kube::Client& client, sources::LiveFleet& fleet, log::Problems& problems, Duration interval,
                           Duration longestWatch, std::function<Names()> offered, std::function<void()> onReading)
    : fleet_(fleet),
      offered_(std::move(offered)),
      onReading_(std::move(onReading)),
      watcher_(client, systemClock(), fleet, longestWatch),
      monitor_(
          systemClock(), interval,
          [&client, &fleet](const std::string& id, const std::stop_token& stop) -> Result<std::vector<CephPool>> {
            if (!fleet.knows({ObjectKind::CephCluster}))
              return unavailable("the list of CephClusters is not current; see the log above");
            return sources::askCeph(client, id, fleet.cephClusters(), stop);
          },
          problems) {}

void CephFollower::start(Loops& loops) {
  watcher_.start(loops);
  loops.start([this](const std::stop_token& stop) { return step(stop); }, &work_);
}

Duration CephFollower::step(const std::stop_token& stop) {
  const Names clusters = offered_();
  watcher_.follow(
      [&] { return clusters.empty() ? std::nullopt : std::optional(kube::Collection::of(ObjectKind::CephCluster)); },
      [](bool) {});
  // The first list wakes this again.
  if (monitor_.usage().empty() && !fleet_.knows({ObjectKind::CephCluster})) return kUntilWoken;
  const std::vector<CephUsage> before = monitor_.usage();
  const Duration wait = monitor_.step(clusters, stop);
  if (monitor_.usage() != before) {
    fleet_.setCephUsage(monitor_.usage());
    onReading_();
  }
  return wait;
}

}  // namespace gpumuster::apps
