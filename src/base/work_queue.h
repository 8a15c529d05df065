#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/backoff.h"
#include "base/loop.h"

namespace gpumuster {

/// Keys that wait to be reconciled. A key is queued once however often it is added, and is never worked on twice at
/// once.
///
/// One key cannot hold up another. A key that fails backs off alone, and its retries come after all other work. Retries
/// may occupy half of the workers, and one worker is kept for keys of high priority, so that slow failures cost no more
/// than quick ones. Retries that fail again are limited to fifty a second, which spares a server that is down.
///
/// Thread-safe.
class WorkQueue {
 public:
  /// High is for news about the key, and Low for a look at every key.
  enum class Priority : std::uint8_t { High, Low };

  /// Gives the time until it should be called again unasked, or kUntilWoken. It runs with no lock held.
  using Reconciler = std::function<Result<Duration>(const std::string& key, const std::stop_token&)>;

  struct Counts {
    /// Due, and not yet begun.
    std::int64_t waiting = 0;
    /// Whose last attempt failed.
    std::int64_t failing = 0;
  };

  WorkQueue(const Clock& clock, int workers, Reconciler reconciler, std::uint64_t seed)
      : clock_(clock), workers_(workers), reconciler_(std::move(reconciler)), seed_(seed) {}

  /// News cuts a key's backoff short, but not a pause that the server asked for.
  void add(const std::string& key, Priority priority = Priority::High);
  /// The queue must outlive the loops.
  void start(Loops& loops);
  /// Reconciles one key, if one is due.
  Duration step(const std::stop_token& stop);

  /// Whether keys other than retries are due.
  [[nodiscard]] bool hasBacklog() const;
  [[nodiscard]] Counts counts() const;

 private:
  /// A place in the line: the fewest failures first, then by priority, then in the order of arrival.
  struct Place {
    int failures = 0;
    Priority priority = Priority::Low;
    std::uint64_t arrival = 0;

    [[nodiscard]] bool isUrgent() const { return failures == 0 && priority == Priority::High; }
    auto operator<=>(const Place&) const = default;
  };

  struct Item {
    /// At most one of these three holds.
    std::optional<Place> place;
    std::optional<Instant> dueAt;
    bool isRunning = false;
    /// It was added while it ran.
    std::optional<Priority> again;

    int failures = 0;
    std::optional<Backoff> backoff;
    Instant notBefore;
  };

  void enqueue(const std::string& key, Item& item, Priority priority, Instant due, Instant now);
  [[nodiscard]] Duration timeUntilFirstMayRun(Instant now) const;
  void finish(const std::string& key, const Result<Duration>& outcome);

  const Clock& clock_;
  const int workers_;
  const Reconciler reconciler_;
  Wakeup work_;

  mutable std::mutex mutex_;
  std::uint64_t seed_;
  std::map<std::string, Item> items_;
  std::map<Place, std::string> line_;
  std::set<std::pair<Instant, std::string>> delayed_;
  std::uint64_t arrivals_ = 0;
  int runningInBackground_ = 0;
  int runningRetries_ = 0;
  std::int64_t failing_ = 0;
  Instant nextRetryAt_;
};

}  // namespace gpumuster
