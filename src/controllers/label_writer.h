#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "base/work_queue.h"
#include "controllers/context.h"
#include "controllers/last_write.h"
#include "labels/conflict_backoff.h"
#include "labels/labeller.h"

namespace gpumuster::controllers {

/// Brings nodes' labels in line with their plans. It queues names, never events, and decides from the present state; it
/// writes nothing until the fleet is ready, nor for a node that is already right.
///
/// Thread-safe. Workers take turns at deciding, and overlap only while they wait for the API server.
class LabelWriter {
 public:
  LabelWriter(ControllerContext context, std::uint64_t seed);

  /// Something that this node's labels depend on may have changed; any node's, if the name is empty.
  void touch(const std::string& node) { queue.add(node); }
  [[nodiscard]] std::int64_t writes() const { return writes_; }
  /// Whether nodes are waiting for their first turn.
  [[nodiscard]] bool hasBacklog() const { return (owesSweep_ && mayWrite()) || queue.hasBacklog(); }

  WorkQueue queue;

 private:
  /// What the present state does not show about a node.
  struct Memory {
    labels::LabelConflictBackoff conflicts;
    LastWrite lastWrite;
    std::vector<labels::Change> printed;
  };

  [[nodiscard]] bool mayWrite() const;
  void sweep();
  Result<Duration> reconcile(const std::string& name, const std::stop_token& stop);
  Result<Duration> label(const std::string& name, const std::stop_token& stop);
  void print(const Node& node, const std::vector<labels::Change>& changes, Memory& memory) const;
  void noteWrite(const Node& node, const std::vector<labels::Change>& changes, Memory& memory);

  const ControllerContext context_;
  std::atomic<std::int64_t> writes_ = 0;
  /// News was passed over while it could not write.
  std::atomic<bool> owesSweep_ = true;

  /// Guards all that follows.
  std::mutex deciding_;
  labels::Labeller labeller_;
  std::map<std::string, Memory> memories_;
};

}  // namespace gpumuster::controllers
