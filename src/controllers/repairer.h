#pragma once

#include <map>
#include <optional>

#include "controllers/context.h"
#include "controllers/last_write.h"
#include "controllers/proof_job.h"
#include "repair/budget.h"

namespace gpumuster::controllers {

struct RepairOptions : repair::Options {
  std::optional<ProofJob> job;
};

/// Carries out what repair::nextStep() decides, and keeps the RepairBudget. Thread-safe, for different nodes.
class Repairer {
 public:
  /// What only saves requests. It belongs to the worker that has its node.
  struct Memory {
    LastWrite lastWrite;
    /// By this controller's own clock, since a cordon that landed late is younger than its step.
    Instant settlesAt = Instant::max();
    Instant evictsAt;
    std::string announced;
  };

  Repairer(ControllerContext context, RepairOptions options, EventQueue& events)
      : context_(std::move(context)), options_(std::move(options)), events_(events) {}

  /// Both give the time until they should be called again.
  Result<Duration> advance(const ledger::NodeLedger& ledger, const Fleet& fleet, Memory& memory,
                           const std::stop_token& stop) const;
  Result<Duration> reviewBudget(const std::optional<UnwatchedNode>& unwatched, const std::stop_token& stop) const;

  /// Whether this controller repairs or, with repair off, ends the repairs that another has left.
  [[nodiscard]] bool isInCharge() const;

 private:
  /// The UIDs of a node's pods, by "namespace/name".
  using PodUids = std::map<std::string, std::string>;

  Result<Shared<ledger::NodeLedger>> readAfresh(const NodeState& state, const Fleet& fleet, PodUids& uids,
                                                const std::stop_token& stop) const;
  Result<Duration> carryOut(const repair::Decision& decision, const Node& node, const PodUids& uids, Memory& memory,
                            const std::stop_token& stop) const;
  Result<> evict(const std::vector<Shared<Pod>>& pods, const PodUids& uids, const std::stop_token& stop) const;
  /// Null if another has changed it first.
  Result<Shared<RepairBudget>> write(const RepairBudget& budget, const std::stop_token& stop) const;
  void announcePlan(const repair::Situation& situation, Memory& memory) const;
  void announceWait(const Node& node, const std::string& reason, Memory& memory) const;

  const ControllerContext context_;
  const RepairOptions options_;
  EventQueue& events_;
};

}  // namespace gpumuster::controllers
