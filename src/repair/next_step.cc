#include "repair/next_step.h"

#include <algorithm>

#include "base/text.h"
#include "health/cluster/node_conditions.h"
#include "model/repair_json.h"
#include "repair/budget.h"
#include "repair/occupants.h"
#include "repair/proof.h"

namespace gpumuster::repair {
namespace {

using enum StepKind;

// A repair that goes round in circles ends with a person.
constexpr std::size_t kMostSteps = 20;
constexpr std::size_t kMostAttempts = 24;
// The readings that called for a reset may take a few samples to clear.
constexpr Duration kClearing = 3min;

constexpr const char* kLostRecord =
    "it is cordoned, and its annotation gpumuster.dev/repair is missing or cannot be read; uncordon it yourself once "
    "it is well";

Decision store(const Node& node, const NodeRepair& repair) {
  return {.patch = {pauseLabels(node, repair.step().kind == Reset),
                    {{std::string(kRepairAnnotation), encodeRepair(repair)}}}};
}

RepairStep stepAfter(const std::optional<NodeRepair>& earlier, StepKind kind, const std::string& detail, WallTime now) {
  return {kind, earlier ? std::max(now, earlier->step().at + 1ms) : now, printable(detail, kMaxReportText)};
}

bool hasAnothersCordon(const Node& node, const std::optional<NodeRepair>& repair) {
  return node.cordoned && (repair && !repair->isOver() ? !repair->ownsCordon : !health::isCordonedByGate(node));
}

Duration timeAllowedFor(StepKind kind, const RepairPolicy& policy) {
  if (kind <= Drain) return policy.drainTimeout + (kind == Cordon ? kSettling : 0s);
  return policy.stepTimeout + (kind == Verify ? policy.quietPeriod : 0s);
}

// A repair that has begun, and is neither held nor over.
class Progress {
 public:
  Progress(const Situation& situation, NodeRepair repair)
      : situation_(situation), repair_(std::move(repair)), failures_(failuresOf(situation.state(), situation.now)) {}

  Decision next(const std::optional<JobOutcome>& job) {
    if (situation_.policy().level < RepairLevel::Drain) return hold("repair was turned off");
    if (situation_.node().isExemptFromRepair()) return hold(fmt::format("the Node has the label {}", kNoRepairLabel));
    if (repair_.steps.size() >= kMostSteps) return hold(fmt::format("it has taken {} steps", kMostSteps));
    const StepKind kind = repair_.step().kind;
    Decision decision = kind <= Drain ? clearNode() : kind <= Reboot ? awaitDaemon() : verify(job);
    if (!decision.patch.empty() && decision.begins) return decision;
    decision.deadline = deadlineOf(repair_, situation_);
    if (situation_.now < *decision.deadline) return decision;
    return hold(fmt::format("the step {} did not end within {}: {}", nameOf(kind),
                            formatDuration(timeAllowedFor(kind, situation_.policy())), decision.waitsFor),
                "timed out");
  }

  Decision begin(StepKind kind, const std::string& detail, const std::string& result) {
    const RepairStep step = stepAfter(repair_, kind, detail, situation_.now);
    repair_.steps.back().result = printable(result, kMaxReportText);
    repair_.steps.push_back(step);
    repair_.quietSince.reset();
    repair_.isWithdrawn = false;
    if (failures_ && !failures_->empty()) repair_.remedy = std::max(repair_.remedy, failures_->front().remedy);
    for (const CardId& card : cardsOf(failures_.value_or(std::vector<Finding>()))) {
      if (!includes(repair_.cards, card) && repair_.cards.size() < 64) repair_.cards.push_back(card);
    }
    if (kind == Reset || kind == Reboot) {
      repair_.attempts.push_back({kind, step.at, cardsOf(failures_.value_or(std::vector<Finding>()))});
      repair_.bootId = daemon().bootId;
    }
    repair_.isDismissed = kind == Cancel;
    Decision decision = store(situation_.node(), repair_);
    decision.begins = step;
    return decision;
  }

 private:
  static Decision wait(std::string reason) { return {.waitsFor = std::move(reason)}; }
  Decision hold(const std::string& reason, const std::string& result = "given up") {
    return begin(Hold, reason, result);
  }

  [[nodiscard]] RepairSection daemon() const {
    const NodeReport* report = situation_.state().report();
    return report != nullptr ? report->repair.value_or(RepairSection()) : RepairSection();
  }

  // Begins the step Evict or Drain, or goes on with it, for the failures as they are now.
  Decision clearNode(const std::string& result = "done") {
    if (!failures_) return wait("its health is not known");
    if (failures_->empty())
      return begin(Verify, "the failure has ended", repair_.step().kind <= Drain ? "not needed" : result);
    const StepKind present = repair_.step().kind;
    if (present <= Drain) {
      if (situation_.budget.stoppedAt) return wait(describeStop(situation_.budget));
      if (std::string work = otherWorkIn(situation_); !work.empty()) return wait(work);
      if (present == Cordon && situation_.now < repair_.step().at + kSettling) return wait("the cordon is settling");
    }
    const Cure cure = cureFor(situation_, repair_, *failures_);
    const std::vector<CardId> cards = cardsOf(*failures_);
    const Occupants occupants = occupantsFor(situation_, cure.action, cards, repair_.steps.front().at);
    if (const StepKind wanted = occupants.isPartial ? Evict : Drain; wanted != present)
      return begin(wanted, occupants.summary() + (occupants.isPartial ? " on " + namesOf(cards) : ""),
                   present == Evict || present == Drain ? "the need has changed" : result);
    if (!occupants.pods.empty())
      return {.evictions = occupants.toEvict(), .waitsFor = "it still has " + occupants.summary()};
    if (!cure.whyHeld.empty()) return hold(cure.whyHeld, "done");
    return begin(cure.action, "for " + namesOf(cards) + (cure.escalation.empty() ? "" : ", since " + cure.escalation),
                 "done");
  }

  // Only the daemon knows whether it has begun, so a request that is no longer wanted stays until it has answered.
  Decision awaitAnswer(bool isReboot) {
    const bool isUnwanted = situation_.budget.stoppedAt ||
                            situation_.policy().level < (isReboot ? RepairLevel::Reboot : RepairLevel::Reset);
    Decision decision;
    if (isUnwanted && !std::exchange(repair_.isWithdrawn, true)) decision = store(situation_.node(), repair_);
    decision.waitsFor = repair_.isWithdrawn ? "the request is withdrawn, and its daemon has not answered"
                        : isReboot          ? "no new boot is seen"
                                   : "its daemon has not reported the reset; it tries a busy card for two minutes";
    return decision;
  }

  Decision awaitDaemon() {
    const RepairSection said = daemon();
    const bool isReboot = repair_.step().kind == Reboot;
    if (!said.bootId.empty() && said.bootId != repair_.bootId) return begin(Verify, "after a new boot", "a new boot");
    if (said.request != repair_.step().at) return awaitAnswer(isReboot);
    if (said.outcome == kRequestDone)
      return isReboot ? wait("the reboot was called, and no new boot is seen") : begin(Verify, "after a reset", "done");
    const std::string result = fmt::format("{}: {}", said.outcome, said.message);
    if (said.outcome == kRequestDeclined && repair_.request() != nullptr) repair_.attempts.pop_back();
    if (isReboot && said.outcome != kRequestDeclined) return hold("the reboot failed: " + said.message, result);
    return clearNode(result);
  }

  // An event shows at once that the fault is back. A reading may be one from before, that nothing has renewed yet.
  [[nodiscard]] const Finding* returnedFailure() const {
    const StepKind before = repair_.steps.size() > 1 ? repair_.steps[repair_.steps.size() - 2].kind : Cordon;
    const bool isClearing = repair_.step().kind == Verify && !repair_.quietSince &&
                            (before == Reboot || (before == Reset && situation_.now < repair_.step().at + kClearing));
    for (const Finding& one : failures_ ? std::span(*failures_) : std::span<const Finding>()) {
      if (one.latched || !isClearing) return &one;
    }
    return nullptr;
  }

  Decision verify(const std::optional<JobOutcome>& job) {
    if (const Finding* failure = returnedFailure()) return clearNode("failed: " + health::describe(*failure));
    const std::string missing = missingProof(situation_, repair_);
    if (repair_.step().kind == Job) {
      if (!job) return {.needsJob = true, .waitsFor = "the Job has not ended"};
      if (!job->hasPassed) return hold("the Job failed: " + job->message, "failed");
      return missing.empty() ? returnToService() : wait(missing);
    }
    if (missing.empty() != repair_.quietSince.has_value()) {
      repair_.quietSince = missing.empty() ? std::optional(situation_.now) : std::nullopt;
      Decision decision = store(situation_.node(), repair_);
      decision.waitsFor = missing.empty() ? "the quiet period has only begun" : missing;
      return decision;
    }
    if (!repair_.quietSince) return wait(missing);
    // Silence is no proof, so the daemon must have spoken since the period's end.
    const WallTime end = *repair_.quietSince + situation_.policy().quietPeriod;
    const auto& heartbeat = situation_.state().heartbeat;
    if (situation_.now < end || !heartbeat || heartbeat->renewed < end)
      return wait(fmt::format("it must stay well until its first heartbeat after {}", secondText(end)));
    return situation_.policy().hasJob ? begin(Job, "the operator's own check", "passed") : returnToService();
  }

  Decision returnToService() {
    if (std::string work = otherWorkIn(situation_); !work.empty()) return wait(work);
    Decision decision =
        begin(Return, repair_.ownsCordon ? "uncordoned" : "the cordon is another's, and stays", "passed");
    if (repair_.ownsCordon) decision.patch.cordoned = false;
    return decision;
  }

  const Situation& situation_;
  NodeRepair repair_;
  const std::optional<std::vector<Finding>> failures_;
};

// The slot that was taken for the node's next repair, which has not begun.
const RepairSlot* unusedSlot(const Situation& situation, const std::optional<NodeRepair>& repair) {
  const RepairSlot* slot = situation.budget.slotOf(situation.node().name);
  return slot != nullptr && slot->uid == situation.node().uid && slot->number > (repair ? repair->number : 0) ? slot
                                                                                                              : nullptr;
}

Decision start(const Situation& situation, const std::optional<NodeRepair>& earlier,
               const std::vector<Finding>& failures) {
  const Node& node = situation.node();
  NodeRepair repair = newRepair(situation, failures);
  const RepairSlot* slot = unusedSlot(situation, earlier);
  if (slot == nullptr) return {.claim = withSlot(situation.budget, {node.name, node.uid, repair.number})};
  repair.number = slot->number;
  Decision decision = store(node, repair);
  decision.begins = repair.step();
  if (!node.cordoned) decision.patch.cordoned = true;
  return decision;
}

// For a node whose repair is held or over, or that has had none.
Decision rest(const Situation& situation, std::optional<NodeRepair> repair) {
  const Node& node = situation.node();
  const auto failures = failuresOf(situation.state(), situation.now);
  const bool isRequested = node.annotations.contains(kRepairRequestAnnotation);
  const bool isHeld = repair && repair->isHeld();
  const bool hasCause = isHeld ? isRequested && failures : failures && !failures->empty();
  const std::string hindrance = hasCause ? whyNoStart(situation, isRequested) : "";

  Decision decision{.patch = {pauseLabels(node, false)}};
  if (hasCause && hindrance.empty()) {
    decision = start(situation, repair, failures.value_or(std::vector<Finding>()));
  } else if (const RepairSlot* slot = unusedSlot(situation, repair)) {
    // Using up its number makes sure that no other leader's start can still land.
    const bool isLost = !repair && node.cordoned && !health::isCordonedByGate(node);
    const RepairStep step{isLost ? Hold : Cancel, situation.now, isLost ? kLostRecord : "it was not begun"};
    if (!repair) repair = {.steps = {step}};
    repair->number = slot->number;
    decision = store(node, *repair);
    if (isLost) decision.begins = step;
  } else if (repair && repair->isDismissed && failures && failures->empty() && missingProof(situation, {}).empty()) {
    repair->isDismissed = false;
    decision = store(node, *repair);
  }
  // A request is for the failure of its time.
  const bool isVoid = failures && !hasCause;
  if (isRequested && ((decision.begins && decision.begins->kind != Hold) || isVoid))
    decision.patch.annotations[std::string(kRepairRequestAnnotation)];
  decision.waitsFor = hindrance;
  return decision;
}

}  // namespace

NodePatch::Entries pauseLabels(const Node& node, bool isPaused) {
  NodePatch::Entries labels;
  for (const char* name : {"device-plugin", "dcgm", "dcgm-exporter", "gpu-feature-discovery"}) {
    const std::string key = fmt::format("nvidia.com/gpu.deploy.{}", name);
    if (labelValue(node.labels, key) == (isPaused ? "true" : kPausedForReset))
      labels[key] = isPaused ? kPausedForReset : "true";
  }
  return labels;
}

bool Decision::needsFreshEvidence() const {
  return !evictions.empty() || (begins && (begins->kind == Reset || begins->kind == Reboot || begins->kind == Return));
}

WallTime deadlineOf(const NodeRepair& repair, const Situation& situation) {
  const RepairBudget& budget = situation.budget;
  const RepairStep& step = repair.step();
  const WallTime resumed = budget.stoppedAt ? situation.now : budget.resumedAt.value_or(step.at);
  return (step.kind <= Drain ? std::max(step.at, resumed) : step.at) + timeAllowedFor(step.kind, budget.policy);
}

NodeRepair newRepair(const Situation& situation, const std::vector<Finding>& failures) {
  const auto earlier = repairOf(situation.node());
  const bool isHeld = earlier && earlier->isHeld();
  const NodeReport* report = situation.state().report();
  NodeRepair repair = earlier.value_or(NodeRepair());
  repair = {.number = repair.number + 1,
            .fault = failures.empty() ? repair.fault : printable(health::describe(failures.front()), kMaxReportText),
            .cards = failures.empty() ? repair.cards : cardsOf(failures),
            .expectedCards = report != nullptr && report->health ? std::ssize(report->health->expectedGpus) : 0,
            .ownsCordon = !hasAnothersCordon(situation.node(), earlier),
            .isRetry = isHeld,
            .attempts = repair.attempts,
            .remedy = failures.empty() ? repair.remedy : failures.front().remedy};
  repair.steps = {failures.empty() ? stepAfter(earlier, Verify, "at a person's request", situation.now)
                                   : stepAfter(earlier, Cordon, repair.fault, situation.now)};
  std::erase_if(repair.attempts, [&](const RepairAttempt& one) { return situation.now - one.at > kAttemptsCountFor; });
  while (repair.attempts.size() >= kMostAttempts) repair.attempts.erase(repair.attempts.begin());
  if (!failures.empty()) repair.attempts.push_back({Cordon, repair.step().at});
  return repair;
}

std::string whyNoStart(const Situation& situation, bool isRequested) {
  const Node& node = situation.node();
  const auto repair = repairOf(node);
  const auto failures = failuresOf(situation.state(), situation.now);
  if (situation.policy().level < RepairLevel::Drain)
    return fmt::format("the level of repair is {}", nameOf(situation.policy().level));
  if (!failures) return "its daemon is not heard, or does not say what cures it";
  if (node.isExemptFromRepair()) return fmt::format("the Node has the label {}", kNoRepairLabel);
  if (std::string work = otherWorkIn(situation); !work.empty()) return work;
  if (situation.budget.stoppedAt) return describeStop(situation.budget);
  if (!isRequested) {
    const std::string ask = fmt::format("; 'gpumuster repair {} --apply' asks for it", node.name);
    const auto isDismissed = [&](const Finding& one) {
      return repair && repair->isDismissed && includes(repair->cards, one.card) &&
             (!repair->remedy || one.remedy <= repair->remedy);
    };
    if (situation.policy().onRequest) return "repairs begin only on request" + ask;
    if (std::ranges::all_of(*failures, isDismissed)) return "a person has cancelled its repair" + ask;
    if (hasAnothersCordon(node, repair)) return "someone else has cordoned it" + ask;
  }
  return unusedSlot(situation, repair) != nullptr ? "" : whyNoSlot(situation.budget, node.name);
}

Decision nextStep(const Situation& situation, const std::optional<JobOutcome>& job) {
  const Node& node = situation.node();
  const auto repair = repairOf(node);
  if (!repair || repair->isOver()) return rest(situation, repair);
  if (!node.cordoned) return Progress(situation, *repair).begin(Cancel, "someone has uncordoned the node", "cancelled");
  if (repair->ownsCordon && node.isCordonShared)
    return Progress(situation, *repair)
        .begin(Cancel, "someone has made the cordon their own, and it stays", "cancelled");
  return repair->isHeld() ? rest(situation, repair) : Progress(situation, *repair).next(job);
}

}  // namespace gpumuster::repair
