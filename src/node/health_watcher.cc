#include "node/health_watcher.h"

#include <algorithm>

#include "health/log_digest.h"

namespace gpumuster::node {

HealthWatcher::HealthWatcher(const HostRoot& root, const health::Limits& limits, std::function<void()> onChange)
    : onChange_(std::move(onChange)), reader_(root), monitor_(limits, onChange_ != nullptr) {}

std::optional<HealthSection> HealthWatcher::assess(const NodeReport& earlier, const NodeReport& report,
                                                   const health::LocalSample& localSample, const Node& node,
                                                   WallTime now) {
  const std::scoped_lock lock(mutex_);
  const HealthSection before = earlier.health.value_or(HealthSection());
  if (!log_ && !earlier.health && localSample.sysfs.cards.empty() && !report.nvml) return std::nullopt;
  if (!log_) {
    log_ = {.source = "kernel-log", .log = before.log};
    reader_.read(*log_->log, now);
    resumed_.notify();
  }
  log_->problem = reader_.problem();
  HealthSection health = monitor_.assess(before, report, localSample, *log_, node, now);
  // After a restart, the lines that the report already accounts for must not be taken for new ones.
  if (health.log.incidents != before.log.incidents)
    log_->log->sequence = health.log.sequence = std::max(health.log.sequence, reader_.lastSequence());
  return health;
}

void HealthWatcher::noteReset(const CardId& card, WallTime at) {
  const std::scoped_lock lock(mutex_);
  if (log_ && log_->log) health::noteReset(*log_->log, card, at);
}

void HealthWatcher::start(Loops& loops) {
  loops.start([this](const std::stop_token& stop) { return step(stop); }, &resumed_);
}

Duration HealthWatcher::step(const std::stop_token& stop) {
  using health::Change;
  std::unique_lock lock(mutex_);
  if (!log_) return kUntilWoken;
  unannounced_ = std::max(unannounced_, reader_.read(*log_->log, systemClock().wallTime()));
  lock.unlock();
  if (unannounced_ != Change::None) {
    if (!(unannounced_ == Change::Failure ? failureTurns_ : minorTurns_).take(systemClock().now())) return 100ms;
    unannounced_ = Change::None;
    onChange_();
  }
  reader_.wait(stop);
  return 0ms;
}

}  // namespace gpumuster::node
