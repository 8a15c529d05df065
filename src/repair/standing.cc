#include "repair/standing.h"

#include "health/cluster/node_conditions.h"
#include "model/repair_json.h"
#include "repair/next_step.h"

namespace gpumuster::repair {

Standing standingOf(const Situation& situation) {
  using State = Standing::State;
  const Node& node = situation.node();
  const bool isRequested = node.annotations.contains(kRepairRequestAnnotation);
  const auto repair = repairOf(node);
  if (repair && !repair->isOver() && node.cordoned) {
    Standing standing{State::Held, repair->fault, repair->step(), repair->step().at, {}, repair->step().detail};
    if (const std::string hindrance = repair->isHeld() && isRequested ? whyNoStart(situation, true) : "";
        !hindrance.empty())
      standing.reason += "; the request to go on waits: " + hindrance;
    if (repair->isHeld()) return standing;
    standing.deadline = deadlineOf(*repair, situation);
    const bool isUnattended = situation.now > *standing.deadline + 1min || !situation.budget.isKept(situation.now);
    standing.state = isUnattended ? State::Overdue : State::Active;
    standing.reason =
        isUnattended ? "no controller is moving it on; check that one runs, and its log" : nextStep(situation).waitsFor;
    return standing;
  }
  const std::vector<Finding> findings = health::findingsOf(situation.state());
  if (findings.empty() || findings.front().severity != Severity::Failed) return {};
  return {.state = State::Waiting,
          .fault = health::describe(findings.front()),
          .since = findings.front().since,
          .reason = whyNoStart(situation, isRequested)};
}

}  // namespace gpumuster::repair
