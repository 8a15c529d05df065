#include "repair/preview.h"

#include "base/text.h"
#include "model/repair_json.h"
#include "repair/next_step.h"

namespace gpumuster::repair {
namespace {

// The steps that follow the repair's present one.
void addRest(const Situation& situation, const NodeRepair& repair, const std::vector<Finding>& failures,
             Preview& preview) {
  const auto add = [&](StepKind kind, std::string detail) {
    preview.steps.push_back({.kind = kind, .detail = std::move(detail)});
  };
  const StepKind present = repair.step().kind;
  if (present <= StepKind::Drain && !failures.empty()) {
    const Cure cure = cureFor(situation, repair, failures);
    const std::vector<CardId> cards = cardsOf(failures);
    preview.occupants = occupantsFor(situation, cure.action, cards, repair.steps.front().at);
    if (const StepKind kind = preview.occupants.isPartial ? StepKind::Evict : StepKind::Drain; kind != present)
      add(kind, preview.occupants.summary() + (preview.occupants.isPartial ? " on " + namesOf(cards) : ""));
    if (!cure.whyHeld.empty()) return add(StepKind::Hold, cure.whyHeld);
    add(cure.action, "for " + namesOf(cards) + (cure.escalation.empty() ? "" : ", since " + cure.escalation));
  }
  if (present < StepKind::Verify)
    add(StepKind::Verify,
        fmt::format("{} must be readable, and stay well for {}", counted(repair.expectedCards, "card"),
                    formatDuration(situation.policy().quietPeriod)));
  if (present < StepKind::Job && situation.policy().hasJob) add(StepKind::Job, "the operator's own check");
  add(StepKind::Return, repair.ownsCordon ? "uncordon" : "the cordon is another's, and stays");
}

}  // namespace

Preview previewOf(const Situation& situation) {
  using State = PlannedStep::State;
  Preview preview;
  auto repair = repairOf(situation.node());
  const auto known = failuresOf(situation.state(), situation.now);
  const std::vector<Finding> failures = known.value_or(std::vector<Finding>());
  const bool isOpen = repair && !repair->isOver();
  for (const RepairStep& step : isOpen ? std::span(repair->steps) : std::span<RepairStep>())
    preview.steps.push_back(
        {step.kind, &step == &repair->step() ? State::Current : State::Done, step.at, step.detail, step.result});
  if (!repair || !repair->isActive()) {
    if (!known || (failures.empty() && !isOpen)) return preview;
    repair = newRepair(situation, failures);
    preview.steps.push_back({.kind = repair->step().kind, .detail = repair->step().detail});
  }
  addRest(situation, *repair, failures, preview);
  return preview;
}

}  // namespace gpumuster::repair
