#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ledger/node_ledger.h"
#include "model/repair_objects.h"

// What repair knows of a node, and what it makes of its failures.
namespace gpumuster::repair {

/// All that one node's next step depends on.
struct Situation {
  const ledger::NodeLedger& ledger;
  /// Its nodes are not needed.
  const Fleet& fleet;
  const RepairBudget& budget;
  WallTime now;

  [[nodiscard]] const NodeState& state() const { return *ledger.state; }
  [[nodiscard]] const Node& node() const { return ledger.node(); }
  [[nodiscard]] const RepairPolicy& policy() const { return budget.policy; }
};

/// The failures that the node's own daemon reports, the one with the hardest remedy first. Null if it is not heard.
std::optional<std::vector<Finding>> failuresOf(const NodeState& state, WallTime now);
/// Each once. An empty one stands for the machine.
std::vector<CardId> cardsOf(const std::vector<Finding>& failures);
bool isSameCard(const CardId& a, const CardId& b);
bool includes(const std::vector<CardId>& cards, const CardId& card);
/// "GPU-1a2b3c4d and GPU-5e6f7a8b".
std::string namesOf(const std::vector<CardId>& cards);

/// For how long an attempt counts against a fault that returns.
constexpr Duration kAttemptsCountFor = 7 * 24h;
/// Of one node within that time. A further repair ends with a person.
constexpr std::int64_t kMostRepairs = 4;

struct Cure {
  /// Reset, Reboot, or Hold where only a person can help.
  StepKind action = StepKind::Hold;
  /// Why it is no milder, if the failure alone does not say.
  std::string escalation;
  /// Why the node is held once its pods have left; empty if the action is taken.
  std::string whyHeld;
};

/// `repair` has the attempts so far, and `failures` is not empty.
Cure cureFor(const Situation& situation, const NodeRepair& repair, const std::vector<Finding>& failures);

/// Who else is at work on the node, or why that is not known; empty if nobody is.
std::string otherWorkIn(const Situation& situation);

}  // namespace gpumuster::repair
