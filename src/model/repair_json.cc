#include "model/repair_json.h"

#include "model/described.h"

namespace gpumuster {

static Json encodeWhole(const StepKind& kind) { return nameOf(kind); }

static void decodeWhole(json::Value from, StepKind& kind) {
  const auto known = named<StepKind>(kStepKinds, from.text());
  if (!known) json::reject("is no step that this version knows");
  kind = known.value_or(kind);
}

void describe(RepairStep& step, auto& field) {
  field("step", step.kind);
  field("at", step.at);
  field("detail", step.detail);
  field("result", step.result);
}

void describe(RepairAttempt& attempt, auto& field) {
  field("step", attempt.kind);
  field("at", attempt.at);
  field("cards", attempt.cards);
}

void describe(NodeRepair& repair, auto& field) {
  field("number", repair.number);
  field("fault", repair.fault);
  field("cards", repair.cards);
  field("expectedCards", repair.expectedCards);
  field("ownsCordon", repair.ownsCordon);
  field("retry", repair.isRetry);
  field("bootId", repair.bootId);
  field("steps", repair.steps);
  field("attempts", repair.attempts);
  field("quietSince", repair.quietSince);
  field("dismissed", repair.isDismissed);
  field("remedy", repair.remedy);
  field("withdrawn", repair.isWithdrawn);
}

void describe(CardIncident& incident, auto& field) {
  field("node", incident.node);
  field("pciAddress", incident.pciAddress);
  field("code", incident.code);
  field("severity", incident.severity);
  field("xid", incident.xid);
  field("summary", incident.summary);
  field("evidence", incident.evidence);
  field("remedy", incident.remedy);
  field("allCards", incident.allCards);
  field("began", incident.began);
  field("ended", incident.ended);
  field("endedBy", incident.endedBy);
  field("seen", incident.seen);
  field("bootId", incident.bootId);
  field("driverVersion", incident.driverVersion);
  field("pods", incident.pods);
  field("possiblePods", incident.possiblePods);
  field("late", incident.isLate);
  field("steps", incident.steps);
}

void describe(CardHistory& history, auto& field) {
  field("uuid", history.uuid);
  field("product", history.product);
  describe(history.identity, field);
  field("incidents", history.incidents);
  field("forgotten", history.forgotten);
}

void describe(RepairPolicy& policy, auto& field) {
  field("level", policy.level);
  field("onRequest", policy.onRequest);
  field("atOnce", policy.atOnce);
  field("inTotal", policy.inTotal);
  field("stopAt", policy.stopAt);
  field("evicts", policy.evicts);
  field("drainTimeoutSeconds", policy.drainTimeout);
  field("stepTimeoutSeconds", policy.stepTimeout);
  field("quietSeconds", policy.quietPeriod);
  field("job", policy.hasJob);
  field("writer", policy.writer);
}

void describe(RepairSlot& slot, auto& field) {
  field("node", slot.node);
  field("uid", slot.uid);
  field("number", slot.number);
  field("held", slot.isHeld);
}

void describe(UnwatchedNode& node, auto& field) {
  field("until", node.until);
  field("name", node.name);
}

void describe(RepairBudget& budget, auto& field) {
  field("policy", budget.policy);
  field("slots", budget.slots);
  field("stoppedAt", budget.stoppedAt);
  field("stopReason", budget.stopReason);
  field("resumedAt", budget.resumedAt);
  field("since", budget.since);
  field("renewed", budget.renewed);
  field("unwatched", budget.unwatched);
}

namespace {

template <class T>
void readStoredSpec(std::string_view spec, T& object) {
  T read = object;
  if (const auto parsed = json::read(spec, [&](json::Value root) { Decoder::decode(root, read); })) {
    object = std::move(read);
  } else {
    object.error = parsed.error().message;
  }
}

}  // namespace

std::optional<NodeRepair> repairOf(const Node& node) {
  const std::string_view text = labelValue(node.annotations, kRepairAnnotation);
  NodeRepair repair;
  if (text.empty() || !json::read(text, [&](json::Value root) { Decoder::decode(root, repair); }) ||
      repair.steps.empty())
    return std::nullopt;
  return repair;
}

std::string encodeRepair(NodeRepair repair) { return toJsonText(Encoder::encode(repair)); }

Json specOf(CardHistory history) { return Encoder::encode(history); }
Json specOf(RepairBudget budget) { return Encoder::encode(budget); }
void readSpec(std::string_view spec, CardHistory& history) { readStoredSpec(spec, history); }
void readSpec(std::string_view spec, RepairBudget& budget) { readStoredSpec(spec, budget); }

}  // namespace gpumuster
