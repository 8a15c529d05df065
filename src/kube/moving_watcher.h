#pragma once

#include <mutex>
#include <optional>

#include "base/function_ref.h"
#include "base/loop.h"
#include "kube/watcher.h"

namespace gpumuster::kube {

/// A Watcher whose collection is named by other objects, and so can change or be none.
class MovingWatcher {
 public:
  MovingWatcher(Api& api, const Clock& clock, ObjectSink& sink, Duration longestWatch, std::uint64_t seed)
      : api_(api), clock_(clock), sink_(sink), longestWatch_(longestWatch), seed_(seed) {}

  /// If `choose` gives another collection, ends the present watch at once and calls `beforeMove`. Thread-safe.
  void follow(FunctionRef<std::optional<Collection>()> choose, FunctionRef<void(bool toAny)> beforeMove);
  /// It must outlive the loops.
  void start(Loops& loops);

 private:
  Duration step(const std::stop_token& stop);

  Api& api_;
  const Clock& clock_;
  ObjectSink& sink_;
  const Duration longestWatch_;
  std::uint64_t seed_;
  Wakeup moved_;
  std::optional<Watcher> watcher_;

  std::mutex mutex_;
  std::optional<Collection> wanted_;
  /// Stopped when `watcher_` is no longer the one for `wanted_`.
  std::stop_source current_;
};

}  // namespace gpumuster::kube
