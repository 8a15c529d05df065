#pragma once

#include <functional>
#include <mutex>

#include "base/loop.h"
#include "base/token_bucket.h"
#include "health/monitor.h"
#include "node/kernel_log.h"

namespace gpumuster::node {

/// Follows a machine's kernel log, and puts that together with each look at it. Thread-safe.
class HealthWatcher {
 public:
  /// `onChange` says that the log has news for assess(). Without it there is to be one look only.
  HealthWatcher(const HostRoot& root, const health::Limits& limits, std::function<void()> onChange);

  /// Null for a machine that has never had a GPU. The first call takes up where `earlier` left off, and reads the log
  /// so far.
  std::optional<HealthSection> assess(const NodeReport& earlier, const NodeReport& report,
                                      const health::LocalSample& localSample, const Node& node, WallTime now);
  /// Ends those of the log's failures that a reset of the card has cured by then.
  void noteReset(const CardId& card, WallTime at);

  /// It must outlive the loops.
  void start(Loops& loops);

 private:
  Duration step(const std::stop_token& stop);

  const std::function<void()> onChange_;
  std::mutex mutex_;
  KernelLog reader_;
  /// Null until the first assess().
  std::optional<HealthSample> log_;
  health::Monitor monitor_;
  Wakeup resumed_;
  /// Of the follower's thread. Failures have turns of their own, so that no flood of notices can delay one.
  health::Change unannounced_ = health::Change::None;
  TokenBucket minorTurns_{5, 10s};
  TokenBucket failureTurns_{20, 1s};
};

}  // namespace gpumuster::node
