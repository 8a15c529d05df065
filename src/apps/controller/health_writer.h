#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "apps/controller/surroundings.h"
#include "base/allowance.h"
#include "base/backoff.h"
#include "triage/node_health.h"

namespace gpumuster::apps {

struct HealthWriterOptions {
  bool writesCondition = true;
  bool taints = false;
  std::int64_t maxPercent = triage::kDefaultMaxWithheldPercent;
};

/// Keeps each Node's condition and taint in line with its health, and makes an Event of each new fault. It decides from
/// the present state, and what it remembers only saves work.
///
/// step() runs on one thread; the rest may be called from any.
class HealthWriter {
 public:
  /// While `shouldYield`, a node's first condition waits unless it is a failure.
  HealthWriter(Surroundings surroundings, HealthWriterOptions options, std::function<bool()> shouldYield,
               std::uint64_t seed)
      : around_(std::move(surroundings)),
        options_(options),
        shouldYield_(std::move(shouldYield)),
        pause_(50ms, 30s, seed) {}

  /// It must outlive the loops.
  void start(Loops& loops) { loops.start(*this, &work_); }
  /// That node, its report or its witnesses may have changed; any node's, if the name is empty.
  void touch(const std::string& node);
  void noteHeartbeat(const std::string& node);
  Duration step(const std::stop_token& stop);
  [[nodiscard]] std::int64_t writes() const { return writes_; }
  void writeMetrics(MetricsText& metrics) const;

 private:
  struct Entry {
    /// What the rest was derived from.
    Shared<NodeState> state;
    bool isFresh = false;

    Condition condition;
    bool hasCards = false;
    bool wantsTaint = false;
    bool getsTaint = false;
    Names announced;

    /// The version that the last write replaced, and until when its successor is waited for.
    std::string writtenVersion;
    Instant quietUntil;
    /// Against another writer that keeps undoing the marks.
    Allowance turns{20, 30s};
    std::string printed;
  };

  void refreshTouched();
  /// True if the taints must be allotted anew.
  bool refresh(const Shared<NodeState>& state, WallTime now);
  void announce(const triage::NodeHealth& health, Entry& entry) const;
  void allotTaints();
  void judge(const Entry& entry);
  Duration mendSome(const std::stop_token& stop);
  Result<> mend(Entry& entry, const std::stop_token& stop);

  const Surroundings around_;
  const HealthWriterOptions options_;
  const std::function<bool()> shouldYield_;
  std::map<std::string, Entry> entries_;
  /// The nodes whose marks differ from their entries'; apart, those that only lack their first, harmless condition.
  Names wrong_;
  Names unmarked_;
  Instant reviewAt_;
  Backoff pause_;
  Instant pausedUntil_;
  Wakeup work_;

  std::mutex mutex_;
  /// An empty name stands for all.
  Names touched_;
  /// The nodes whose verdict a heartbeat could change.
  Names stale_;
  std::atomic<std::int64_t> writes_ = 0;
  std::atomic<std::int64_t> tainted_ = 0;
  std::atomic<std::int64_t> spared_ = 0;
};

}  // namespace gpumuster::apps
