#include "apps/controller/feature_collector.h"

#include "kube/lister.h"
#include "kube/writes.h"

namespace gpumuster::apps {

Result<> FeatureCollector::collect(const NodeFeature& orphan, const std::stop_token& stop) {
  // The watch of nodes may lag behind the other, so the server has the last word.
  kube::Lister node(around_.api, kube::Collection::named(ObjectKind::Node, orphan.nodeName));
  if (!TRY(node.readPage(stop)) || node.count() > 0) return {};
  const auto reply = around_.api.call(
      kube::deleteObject({ObjectKind::NodeFeature, orphan.namespaceName, orphan.name, orphan.uid}), stop);
  if (reply)
    log::info("deleted the NodeFeature {}: its node {} is gone", objectKey(orphan.namespaceName, orphan.name),
              orphan.nodeName);
  if (reply || reply.error().kind == ErrorKind::NotFound || reply.error().kind == ErrorKind::Conflict) return {};
  return reply.error();
}

Duration FeatureCollector::step(const std::stop_token& stop) {
  const Instant now = around_.clock.now();
  if (now < nextLook_) return nextLook_ - now;
  nextLook_ = now + 1s;
  if (!around_.mayWrite("nfd") || !around_.fleet.knows({ObjectKind::NodeFeature}) ||
      around_.settings().nfd->master.noPublish)
    return 1s;

  const auto earlier = std::exchange(due_, {});
  for (const auto& orphan : around_.fleet.orphanedFeatures()) {
    Instant& due = due_[orphan->uid] = earlier.contains(orphan->uid) ? earlier.at(orphan->uid) : now + kGrace;
    if (now < due) continue;
    // If it is still there then, as behind a finalizer or after a failure, it is tried again.
    due = now + 1min;
    const auto outcome = collect(*orphan, stop);
    if (stop.stop_requested()) break;
    if (outcome) {
      around_.problems.clear("collect");
    } else {
      around_.problems.raise("collect", outcome.error().message);
    }
  }
  return due_.empty() ? kUntilWoken : 1s;
}

}  // namespace gpumuster::apps
