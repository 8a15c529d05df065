#include "controllers/feature_collector.h"

#include "kube/lister.h"
#include "kube/writes.h"

namespace gpumuster::controllers {

Result<> FeatureCollector::collect(const NodeFeature& orphan, const std::stop_token& stop) {
  // The watch of nodes may lag behind the other, so the server has the last word.
  if (TRY(kube::readNodeNow(context_.api, orphan.nodeName, stop))) return {};
  const auto reply = context_.api.call(
      kube::deleteObject({kindOf<NodeFeature>(), orphan.namespaceName, orphan.name, orphan.uid}), stop);
  if (reply)
    log::info("deleted the NodeFeature {}: its node {} is gone", objectKey(orphan.namespaceName, orphan.name),
              orphan.nodeName);
  if (reply || reply.error().kind == ErrorKind::NotFound || reply.error().kind == ErrorKind::Conflict) return {};
  return reply.error();
}

Duration FeatureCollector::step(const std::stop_token& stop) {
  const Instant now = context_.clock.now();
  if (now < nextSample_) return nextSample_ - now;
  nextSample_ = now + 1s;
  if (!context_.mayWrite("nfd") || !context_.fleet.knows({kindOf<NodeFeature>()}) ||
      context_.settings().nfd->master.noPublish)
    return 1s;

  const auto earlier = std::exchange(due_, {});
  for (const auto& orphan : context_.fleet.orphanedFeatures()) {
    Instant& due = due_[orphan->uid] = earlier.contains(orphan->uid) ? earlier.at(orphan->uid) : now + kGrace;
    if (now < due) continue;
    // If it is still there then, as behind a finalizer or after a failure, it is tried again.
    due = now + 1min;
    const auto outcome = collect(*orphan, stop);
    if (stop.stop_requested()) break;
    if (outcome) {
      context_.problems.clear("collect");
    } else {
      context_.problems.raise("collect", outcome.error().message);
    }
  }
  return due_.empty() ? kUntilWoken : 1s;
}

}  // namespace gpumuster::controllers
