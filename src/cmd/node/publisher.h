#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "base/backoff.h"
#include "base/log.h"
#include "base/metrics.h"
#include "kube/watcher.h"
#include "model/fleet.h"
#include "model/report_json.h"
#include "node/health_watcher.h"
#include "node/observation.h"

namespace gpumuster::cmd {

struct PublisherOptions {
  std::string nodeName;
  /// Of the heartbeat; empty for the Api's default.
  std::string namespaceName;
  Duration interval = 1min;

  /// Every node holds a watch, so it is renewed rarely.
  [[nodiscard]] Duration longestWatch() const { return std::clamp<Duration>(5 * interval, 5s, 5min); }
};

/// Keeps one node's NodeReport equal to the latest observation, and renews its heartbeat after each. A heartbeat
/// vouches for the stored report, so it follows only a write of that, or a read which shows it to be right. It is the
/// sink of a watch on the Node.
///
/// step() runs on one thread; the rest may be called from any.
class Publisher final : public kube::ObjectSink {
 public:
  /// `wake` is called whenever step() may have work. Without `health`, the report has no such section.
  Publisher(kube::Api& api, const Clock& clock, PublisherOptions options, std::function<void()> wake,
            std::uint64_t seed, node::HealthWatcher* health = nullptr);

  void observe(const node::Observation& observation);
  Duration step(const std::stop_token& stop);
  /// Fails, saying why, unless the report is stored, says something, and has a current heartbeat.
  Result<> readiness() const;
  /// Whether the GPU operator has paused the node. Null until the API server has answered, well or badly.
  [[nodiscard]] std::optional<bool> isPaused() const;
  /// What the RepairAgent goes by.
  struct Knowledge {
    Shared<Node> node;
    /// An empty one stands for the machine.
    std::vector<CardId> failedCards;
    /// When NVML gave the readings behind those.
    WallTime readAt;
    RepairSection repair;
  };
  /// Null until a report has been derived.
  [[nodiscard]] std::optional<Knowledge> knowledge() const;
  /// For the report. An answer that the stored report has of this boot stays until there is another.
  void setRepair(const RepairSection& repair);

  void writeMetrics(bool asDcgm, MetricsText& text) const;

  void replace(ObjectKind kind, const std::vector<Object>& objects) override;
  void put(const Object& object) override;
  void erase(ObjectKind kind, const std::string& key) override;
  void confirm(ObjectKind kind) override;
  void fail(ObjectKind kind, const Error& error) override;

 private:
  struct Inputs {
    std::optional<node::Observation> observation;
    std::uint64_t observations = 0;
    /// Null until it has been listed, and it holds null while the Node does not exist.
    std::optional<Shared<Node>> node;
    /// How often something has hinted that the stored report may have changed.
    std::uint64_t hints = 0;
    std::optional<RepairSection> repair;
  };

  /// The report as the server last gave it.
  struct Stored {
    /// Null if there is none.
    Shared<StoredReport> report;
    ReportMetadata metadata;
    Instant at;
    std::uint64_t hints = 0;
  };

  void update(const std::function<void(Inputs&)>& change);
  Result<> publish(const Inputs& inputs, const Shared<Node>& node, const std::stop_token& stop);
  Result<Stored> exchange(const kube::Call& call, const Inputs& inputs, const std::stop_token& stop);
  Result<Stored> readReport(const Inputs& inputs, const std::stop_token& stop);
  /// Null if there is none, or it cannot be read.
  Shared<Heartbeat> readHeartbeat(const Node& node, const std::string& namespaceName, const std::stop_token& stop);
  Result<> beat(const Inputs& inputs, const Node& node, const NodeReport& report, const std::stop_token& stop);
  void noteWrite(const NodeReport& report);
  NodeReport derive(const Inputs& inputs, const NodeState& state, const std::string& namespaceName);
  void logProblems(const NodeReport& report);
  [[nodiscard]] Duration validFor() const { return std::max<Duration>(3 * options_.interval, 1min); }

  kube::Api& api_;
  const Clock& clock_;
  const PublisherOptions options_;
  const std::function<void()> wake_;
  node::HealthWatcher* const health_;
  log::Problems problems_;

  mutable std::mutex mutex_;
  Inputs inputs_;
  std::optional<Instant> lastBeat_;
  std::string lastFailure_;
  bool blind_ = false;
  /// The report as this daemon last derived it. Only step() changes it.
  std::optional<NodeReport> known_;
  WallTime knownAt_;

  /// Null while it is not known, as after any failure.
  std::optional<Stored> stored_;
  std::optional<NodeReport> lastWritten_;
  Instant lastWrittenAt_;
  std::vector<std::string> loggedWarnings_;
  std::uint64_t beatsFor_ = 0;
  Instant retryAt_;
  Instant rewriteAt_;
  Backoff retryBackoff_;
  Backoff rewriteBackoff_;
};

}  // namespace gpumuster::cmd
