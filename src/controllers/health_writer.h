#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/token_bucket.h"
#include "base/work_queue.h"
#include "controllers/context.h"
#include "controllers/last_write.h"
#include "health/cluster/node_conditions.h"

namespace gpumuster::controllers {

/// Writes the condition, the taint and the health record that it is told each Node should have. Thread-safe.
class HealthWriter {
 public:
  HealthWriter(ControllerContext context, std::uint64_t seed);

  /// The Node is patched if it differs. The queue's priority is for this time only.
  void want(const std::string& node, const health::HealthUpdate& update, WorkQueue::Priority priority);
  /// Leaves the Node as it is.
  void forget(const std::string& node);
  [[nodiscard]] std::int64_t writes() const { return writes_; }

  WorkQueue queue;
  /// Told when a node's taint could not be added. Set it before the queue starts.
  std::function<void(const std::string&)> onTaintRefused;

 private:
  /// What the present state does not show about a node.
  struct Memory {
    LastWrite lastWrite;
    std::optional<Condition> lastCondition;
    /// Against another writer that keeps undoing the condition or the taint.
    TokenBucket turns{20, 30s};
    std::string printed;
  };

  Result<Duration> reconcile(const std::string& name, const std::stop_token& stop);
  Result<Duration> mark(const Node& node, const health::HealthUpdate& update, Memory& memory,
                        const std::stop_token& stop);
  Result<bool> isAnothers(std::string writer, const char* duty, const std::stop_token& stop);
  Result<> writeCondition(const Node& node, const health::HealthUpdate& update, Memory& memory,
                          const std::stop_token& stop);
  Result<> writeTaint(const Node& node, const health::HealthUpdate& update, Memory& memory,
                      const std::stop_token& stop);
  Result<bool> noteWrite(const Node& node, const Result<std::string>& reply, Memory& memory);
  void print(const Node& node, const health::HealthUpdate& update, Memory& memory) const;

  const ControllerContext context_;
  std::atomic<std::int64_t> writes_ = 0;

  /// Guards the two maps. An entry of `memories_` belongs to the worker that has its node.
  std::mutex mutex_;
  /// Only of the nodes that may differ.
  std::map<std::string, health::HealthUpdate> wanted_;
  std::map<std::string, Memory> memories_;
};

}  // namespace gpumuster::controllers
