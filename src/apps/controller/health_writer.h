#pragma once

#include <atomic>
#include <map>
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
  HealthWriter(Surroundings surroundings, HealthWriterOptions options, std::uint64_t seed)
      : around_(std::move(surroundings)), options_(options), pause_(50ms, 30s, seed) {}

  Duration step(const std::stop_token& stop);
  /// Whether a heartbeat could change a verdict.
  [[nodiscard]] bool awaitsHeartbeat() const { return awaitsHeartbeat_; }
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

  void refresh(const Shared<NodeState>& state, Entry& entry, WallTime now);
  void announce(const triage::NodeHealth& health, Entry& entry) const;
  void allotTaints(const std::vector<Entry*>& entries);
  [[nodiscard]] static bool isRight(const Entry& entry);
  Result<> mend(Entry& entry, const std::stop_token& stop);

  const Surroundings around_;
  const HealthWriterOptions options_;
  std::map<std::string, Entry> entries_;
  Backoff pause_;
  Instant pausedUntil_;
  std::atomic<bool> awaitsHeartbeat_ = true;
  std::atomic<std::int64_t> writes_ = 0;
  std::atomic<std::int64_t> tainted_ = 0;
  std::atomic<std::int64_t> spared_ = 0;
};

}  // namespace gpumuster::apps
