#include "cluster/cluster_watch.h"

namespace gpumuster::cluster {

ClusterWatch::ClusterWatch(kube::Api& api, const Clock& clock, LiveFleet& fleet, Duration maxSilence,
                           std::uint64_t seed)
    : api_(api), clock_(clock), fleet_(fleet), maxSilence_(maxSilence), seed_(seed) {
  for (const ObjectKind kind : kube::kindsFor(kube::Use::Fleet)) watch(kind);
  for (const ObjectKind kind : kube::kindsFor(kube::Use::Ledger)) add(kind);
}

void ClusterWatch::add(ObjectKind kind) {
  if (!added_.insert(kind).second) return;
  fleet_.expect(kind);
  watch(kind);
}

void ClusterWatch::addAuxiliary(kube::Use use) {
  for (const ObjectKind kind : kube::kindsFor(use)) {
    if (added_.insert(kind).second) watch(kind);
  }
}

void ClusterWatch::watch(ObjectKind kind) {
  const kube::Kind& info = kube::infoOf(kind);
  watchers_.emplace_back(info.use == kube::Use::Jobs && info.isOptional ? absentGroups_ : api_, clock_,
                         kube::Collection::of(kind), fleet_, longestWatch(), seed_ + watchers_.size());
}

void ClusterWatch::start(Loops& loops) {
  for (kube::Watcher& watcher : watchers_) loops.start(watcher);
}

}  // namespace gpumuster::cluster
