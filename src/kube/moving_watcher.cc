#include "kube/moving_watcher.h"

namespace gpumuster::kube {

void MovingWatcher::follow(FunctionRef<std::optional<Collection>()> choose, FunctionRef<void(bool toAny)> beforeMove) {
  const std::scoped_lock lock(mutex_);
  const auto collection = choose();
  if (collection == wanted_) return;
  current_.request_stop();
  beforeMove(collection.has_value());
  wanted_ = collection;
  moved_.notify();
}

void MovingWatcher::start(Loops& loops) {
  loops.start([this](const std::stop_token& stop) { return step(stop); }, &moved_);
}

Duration MovingWatcher::step(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (current_.stop_requested()) {
    current_ = {};
    watcher_.reset();
    if (wanted_) watcher_.emplace(api_, clock_, *wanted_, sink_, longestWatch_, ++seed_);
  }
  std::stop_source request = current_;
  lock.unlock();
  if (!watcher_) return kUntilWoken;
  const std::stop_callback onShutdown(stop, [&] { request.request_stop(); });
  return watcher_->step(request.get_token());
}

}  // namespace gpumuster::kube
