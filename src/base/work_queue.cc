#include "base/work_queue.h"

#include <algorithm>

namespace gpumuster {
namespace {

constexpr Duration kFirstBackoff = 200ms;
constexpr Duration kLongestKeyBackoff = 30s;
constexpr Duration kFailedRetrySpacing = 20ms;

}  // namespace

void WorkQueue::start(Loops& loops) {
  for (int worker = 0; worker < workers_; ++worker) loops.start(*this, &work_);
}

void WorkQueue::enqueue(const std::string& key, Item& item, Priority priority, Instant due, Instant now) {
  if (item.place) line_.erase(*std::exchange(item.place, std::nullopt));
  if (item.dueAt) delayed_.erase({*std::exchange(item.dueAt, std::nullopt), key});
  if (due > now) {
    delayed_.emplace(item.dueAt.emplace(due), key);
  } else {
    line_.emplace(item.place.emplace(Place{item.failures, priority, ++arrivals_}), key);
  }
}

void WorkQueue::add(const std::string& key, Priority priority) {
  const std::scoped_lock lock(mutex_);
  Item& item = items_[key];
  if (item.isRunning) {
    item.again = std::min(item.again.value_or(priority), priority);
    return;
  }
  if (item.place ? item.place->priority <= priority : item.failures > 0 && priority == Priority::Low) return;
  enqueue(key, item, priority, item.notBefore, clock_.now());
  work_.notify();
}

// A worker that finishes takes another step, so none needs to wake for a key that waits for one.
Duration WorkQueue::timeUntilFirstMayRun(Instant now) const {
  if (line_.empty()) return kUntilWoken;
  const Place& first = line_.begin()->first;
  if (first.isUrgent()) return 0ms;
  if (runningInBackground_ >= std::max(workers_ - 1, 1)) return kUntilWoken;
  if (first.failures == 0) return 0ms;
  return runningRetries_ >= std::max(workers_ / 2, 1) ? kUntilWoken : std::max(nextRetryAt_, now) - now;
}

Duration WorkQueue::step(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const Instant now = clock_.now();
  while (!delayed_.empty() && delayed_.begin()->first <= now) {
    const std::string key = delayed_.begin()->second;
    enqueue(key, items_.at(key), Priority::Low, now, now);
  }
  if (const Duration wait = timeUntilFirstMayRun(now); wait > 0ms)
    return delayed_.empty() ? wait : std::min(wait, delayed_.begin()->first - now);

  const auto [place, key] = *line_.begin();
  line_.erase(line_.begin());
  Item& item = items_.at(key);
  item.place.reset();
  item.isRunning = true;
  const int inBackground = place.isUrgent() ? 0 : 1;
  const int retries = place.failures > 0 ? 1 : 0;
  runningInBackground_ += inBackground;
  runningRetries_ += retries;
  // This worker may be away for long, so another must look after the rest.
  if (!line_.empty() || !delayed_.empty()) work_.notify();

  lock.unlock();
  const Result<Duration> outcome = reconciler_(key, stop);
  lock.lock();
  runningInBackground_ -= inBackground;
  runningRetries_ -= retries;
  finish(key, outcome);
  return 0ms;
}

void WorkQueue::finish(const std::string& key, const Result<Duration>& outcome) {
  const Instant now = clock_.now();
  Item& item = items_.at(key);
  const auto again = std::exchange(item.again, std::nullopt);
  if (item.failures > 0) --failing_;
  if (outcome) {
    item = {};
    if (!again && *outcome >= kUntilWoken) return void(items_.erase(key));
    return enqueue(key, item, again.value_or(Priority::Low), again ? now : now + *outcome, now);
  }

  ++failing_;
  if (item.failures > 0) nextRetryAt_ = std::max(nextRetryAt_, now) + kFailedRetrySpacing;
  // Beyond a few failures, keys take turns.
  item.failures = std::min(item.failures + 1, 8);
  item.isRunning = false;
  item.notBefore = now + kFirstBackoff / 2 + outcome.error().retryAfter;
  if (!item.backoff) item.backoff.emplace(kFirstBackoff, kLongestKeyBackoff, ++seed_);
  const Instant retryAt = now + item.backoff->after(outcome.error());
  enqueue(key, item, Priority::Low, again == Priority::High ? item.notBefore : retryAt, now);
}

bool WorkQueue::hasBacklog() const {
  const std::scoped_lock lock(mutex_);
  return !line_.empty() && line_.begin()->first.failures == 0;
}

WorkQueue::Counts WorkQueue::counts() const {
  const std::scoped_lock lock(mutex_);
  return {std::ssize(line_), failing_};
}

}  // namespace gpumuster
