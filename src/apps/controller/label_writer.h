#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "apps/controller/surroundings.h"
#include "base/backoff.h"
#include "labels/contest.h"
#include "labels/labeller.h"

namespace gpumuster::apps {

/// Brings nodes' labels in line with their plans, one node a step. It queues names, never events, and decides from
/// the present state; it writes nothing until the fleet is ready, nor for a node that is already right.
///
/// Thread-safe. Steps take turns at deciding, and overlap only while they wait for the API server.
class LabelWriter {
 public:
  LabelWriter(Surroundings surroundings, std::uint64_t seed);

  /// It must outlive the loops.
  void start(Loops& loops);
  /// Something that this node's labels depend on may have changed.
  void touch(const std::string& node);
  void touchAll();
  Duration step(const std::stop_token& stop);
  [[nodiscard]] std::int64_t writes() const { return writes_; }
  /// Whether nodes are waiting for their turn.
  [[nodiscard]] bool hasBacklog() const { return hasBacklog_; }

 private:
  /// What the present state does not show about a node.
  struct Memory {
    labels::Contest contest;
    /// The version that the last write replaced. Until the watch shows another, the picture is known to be old.
    std::string supersededVersion;
    Instant supersededAt;
    std::optional<Backoff> retry;
    /// No other step may touch this node until then.
    bool isBeingWritten = false;

    std::vector<labels::Change> printed;
  };

  using Turn = std::unique_lock<std::mutex>;

  void markAllTouched();
  void schedule(const std::string& node, Instant due);
  void scheduleTouched(Instant now);
  void reconcile(const std::string& name, Turn& turn, const std::stop_token& stop);
  std::vector<labels::Change> dueChanges(const std::string& node, std::vector<labels::Change> changes, Memory& memory);
  void print(const Node& node, const std::vector<labels::Change>& changes, Memory& memory) const;
  void write(const Node& node, const NodePatch& patch, const std::vector<labels::Change>& changes, Memory& memory,
             Turn& turn, const std::stop_token& stop);
  void noteFailure(const Node& node, const Error& error, Memory& memory);

  const Surroundings around_;
  std::atomic<std::int64_t> writes_ = 0;
  std::atomic<bool> hasBacklog_ = true;
  Wakeup work_;

  std::mutex touching_;
  std::set<std::string> touched_;
  bool allTouched_ = true;

  /// Guards all that follows.
  std::mutex deciding_;
  std::uint64_t seed_;
  labels::Labeller labeller_;
  std::map<std::string, Instant> dueByNode_;
  std::set<std::pair<Instant, std::string>> queue_;
  std::map<std::string, Memory> memories_;
  /// Slows all writes while they keep failing, whichever nodes they are for.
  Backoff pause_;
  Instant pausedUntil_;
};

}  // namespace gpumuster::apps
