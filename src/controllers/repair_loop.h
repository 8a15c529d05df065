#pragma once

#include <map>
#include <mutex>

#include "base/work_queue.h"
#include "cluster/cluster_watch.h"
#include "controllers/incident_writer.h"
#include "controllers/repairer.h"
#include "repair/departures.h"

namespace gpumuster::controllers {

/// Gives each node that has had a fault to the Repairer and to the IncidentWriter, whenever something that bears on it
/// changes. Thread-safe.
class RepairLoop {
 public:
  /// It adds the kinds that it needs to `watch`, which must not have started. The leader records incidents, and so does
  /// whoever repairs.
  RepairLoop(ControllerContext context, cluster::ClusterWatch& watch, const RepairOptions& options,
             std::function<bool()> isLeader, std::uint64_t seed);

  /// It must outlive the loops.
  void start(Loops& loops);
  /// Any node may need another look.
  void touchAll();
  [[nodiscard]] WorkQueue::Counts counts() const { return queue_.counts(); }

 private:
  struct Followed {
    Repairer::Memory memory;
    /// What of it bears on the budget.
    std::string standing;
  };

  void subscribe(cluster::LiveFleet& fleet);
  void noteForDepartures(const cluster::LiveFleet::Change& change);
  Result<Duration> reconcile(const std::string& key, const std::stop_token& stop);
  Result<Duration> review(const std::stop_token& stop);
  Result<Duration> reconcileNode(const std::string& name, const std::stop_token& stop);
  [[nodiscard]] bool records() const;

  const ControllerContext context_;
  const RepairLevel level_;
  /// Null once the API server has shown that it would take it.
  std::optional<ProofJob> job_;
  const std::function<bool()> isLeader_;
  /// Enough for the pods of several hundred nodes that fail together.
  EventQueue events_{5000};
  const Repairer repairer_;
  const IncidentWriter incidents_;
  WorkQueue queue_;
  /// Of the review, which no two workers have at once.
  Instant reviewsAt_;
  Instant sweepsAt_;
  std::mutex mutex_;
  /// The nodes that have a failure or a repair. An entry belongs to the worker that has its node.
  std::map<std::string, Followed> followed_;
  /// It is held while the fleet is read, so that an older state never follows a newer.
  std::mutex departing_;
  repair::Departures departures_;
};

}  // namespace gpumuster::controllers
