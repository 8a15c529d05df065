#pragma once

#include <deque>
#include <mutex>

#include "base/log.h"
#include "base/loop.h"
#include "kube/writes.h"

namespace gpumuster::controllers {

/// Sends Events, at most ten a second. Beyond `maxUnsent` that wait, more are dropped. Thread-safe.
class EventQueue {
 public:
  explicit EventQueue(std::size_t maxUnsent = 200) : maxUnsent_(maxUnsent) {}

  void add(kube::Event event);
  void clear();
  /// Without this, nothing is sent. The queue must outlive the loops.
  void start(Loops& loops, kube::Api& api, const Clock& clock);

 private:
  Duration sendOne(kube::Api& api, const Clock& clock, const std::stop_token& stop);

  const std::size_t maxUnsent_;
  std::mutex mutex_;
  std::deque<kube::Event> unsent_;
  Wakeup added_;
  log::Problems failures_;
  Instant nextAt_;
};

}  // namespace gpumuster::controllers
