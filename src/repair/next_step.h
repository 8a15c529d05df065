#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/node_patch.h"
#include "repair/faults.h"

// The state machine. It remembers nothing, so any leader can go on from what is stored.
namespace gpumuster::repair {

/// Between the cordon and the first eviction, for bindings that are under way to land and for the stop to trip.
constexpr Duration kSettling = 5s;

/// Of the operator's own Job.
struct JobOutcome {
  bool hasPassed = false;
  std::string message;
};

/// At most one of the first four is set.
struct Decision {
  /// The budget with a slot for this node.
  std::optional<RepairBudget> claim;
  /// It is only valid for the version of the Node that was seen.
  NodePatch patch;
  std::vector<Shared<Pod>> evictions;
  /// The Job is to be made or looked at, and its outcome given to the next call.
  bool needsJob = false;
  /// The step that the patch begins.
  std::optional<RepairStep> begins;
  /// What keeps a failed node from its next step; empty if nothing does. It names no pod.
  std::string waitsFor;
  /// When the present step will be given up.
  std::optional<WallTime> deadline;

  /// It disturbs pods, or takes them to have left or the node to be well. So it must be made on what was read just now.
  [[nodiscard]] bool needsFreshEvidence() const;
};

/// `job` is null until the Job has ended.
Decision nextStep(const Situation& situation, const std::optional<JobOutcome>& job = std::nullopt);

/// The labels that pause those of the GPU operator's components that hold a card open, or that let them run again.
NodePatch::Entries pauseLabels(const Node& node, bool isPaused);
/// Of an active repair's present step. The time for clearing a node runs anew when a stop ends.
WallTime deadlineOf(const NodeRepair& repair, const Situation& situation);
/// The repair as it would begin now, at its step Cordon or Verify.
NodeRepair newRepair(const Situation& situation, const std::vector<Finding>& failures);
/// Why no repair would begin for the node's failure; empty if one would.
std::string whyNoStart(const Situation& situation, bool isRequested);

}  // namespace gpumuster::repair
