#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/finding.h"

// One node's repair. Its state is an annotation of the Node, so that it changes in one write with the cordon, and so
// that a decision made on an old copy of the Node changes nothing. Times are by the API server's clock.
namespace gpumuster {

constexpr std::string_view kRepairAnnotation = "gpumuster.dev/repair";
/// A person asks for a repair with it. The controller takes it away.
constexpr std::string_view kRepairRequestAnnotation = "gpumuster.dev/repair-requested";
/// With the value "true", it keeps repair off a Node.
constexpr std::string_view kNoRepairLabel = "gpumuster.dev/no-repair";
/// The value by which repair pauses the GPU operator's components.
constexpr std::string_view kPausedForReset = "paused-for-gpu-reset";

/// The enumerator at the place that `name` has among `names`.
template <class Enum>
std::optional<Enum> named(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

/// Each includes those before it.
enum class RepairLevel : std::uint8_t { Off, Plan, Drain, Reset, Reboot };
constexpr auto kRepairLevels = std::to_array<std::string_view>({"off", "plan", "drain", "reset", "reboot"});
constexpr std::string_view nameOf(RepairLevel level) { return kRepairLevels.at(static_cast<std::size_t>(level)); }

/// Evict takes only the pods on the failed cards. A repair is over at Return and Cancel, and rests at Hold.
enum class StepKind : std::uint8_t { Cordon, Evict, Drain, Reset, Reboot, Verify, Job, Return, Hold, Cancel };
constexpr auto kStepKinds = std::to_array<std::string_view>(
    {"cordon", "evict", "drain", "reset", "reboot", "verify", "job", "return", "hold", "cancel"});
constexpr std::string_view nameOf(StepKind kind) { return kStepKinds.at(static_cast<std::size_t>(kind)); }

/// Its texts name no pod, since whoever may read Nodes reads them.
struct RepairStep {
  StepKind kind = StepKind::Cordon;
  /// When it began. No two of a node's steps have the same.
  WallTime at;
  std::string detail;
  /// Empty while it lasts.
  std::string result;

  bool operator==(const RepairStep&) const = default;
};

/// A Cordon, Reset or Reboot that was done for those cards. An empty card stands for the machine.
struct RepairAttempt {
  StepKind kind = StepKind::Cordon;
  WallTime at;
  std::vector<CardId> cards;

  bool operator==(const RepairAttempt&) const = default;
};

/// A node's latest repair. It stays on the Node when it is over.
struct NodeRepair {
  /// It only ever rises. Within one number, no repair is taken up again once it is held or over.
  std::int64_t number = 0;
  std::string fault;
  std::vector<CardId> cards;
  /// How many cards the node must show to return.
  std::int64_t expectedCards = 0;
  /// Otherwise the node was cordoned already, and stays so.
  bool ownsCordon = false;
  /// A person has asked to go on with a repair that was held, and so for one more reboot if it needs one.
  bool isRetry = false;
  /// The only boot in which the daemon may do the last step, if that is a Reset or a Reboot.
  std::string bootId;
  /// Never empty.
  std::vector<RepairStep> steps;
  /// This repair's and the latest earlier ones', oldest first.
  std::vector<RepairAttempt> attempts;
  /// Since when the node has looked well, in the step Verify.
  std::optional<WallTime> quietSince;
  /// It was cancelled, and the failure that it was for has not been seen to end.
  bool isDismissed = false;
  /// The hardest that its failures have called for. A cancel does not cover a harder one.
  std::optional<Remedy> remedy;
  /// The daemon is to decline the last step, unless it has done it.
  bool isWithdrawn = false;

  [[nodiscard]] const RepairStep& step() const { return steps.back(); }
  [[nodiscard]] bool isOver() const { return step().kind == StepKind::Return || step().kind == StepKind::Cancel; }
  [[nodiscard]] bool isHeld() const { return step().kind == StepKind::Hold; }
  [[nodiscard]] bool isActive() const { return !isOver() && !isHeld(); }
  /// What the daemon is asked to do; null for nothing.
  [[nodiscard]] const RepairAttempt* request() const {
    const bool isAsked = (step().kind == StepKind::Reset || step().kind == StepKind::Reboot) && !attempts.empty() &&
                         attempts.back().at == step().at && attempts.back().kind == step().kind;
    return isAsked ? &attempts.back() : nullptr;
  }
  bool operator==(const NodeRepair&) const = default;
};

/// A daemon begins what it is asked within this time, or not at all, since only then was the node known to be drained.
constexpr Duration kRequestLife = 3min;

/// RepairSection::outcome. A daemon that declines has done nothing.
constexpr std::string_view kRequestDone = "done";
constexpr std::string_view kRequestFailed = "failed";
constexpr std::string_view kRequestDeclined = "declined";

/// The daemon's side, in its report.
struct RepairSection {
  RepairLevel level = RepairLevel::Off;
  std::string bootId;
  /// The time of the last request that it has answered.
  std::optional<WallTime> request;
  std::string outcome;
  std::string message;

  bool operator==(const RepairSection&) const = default;
};

}  // namespace gpumuster
