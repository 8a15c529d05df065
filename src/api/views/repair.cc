#include "api/records/repair.h"

#include <algorithm>

#include "api/incident_log.h"
#include "api/select.h"
#include "api/view.h"
#include "base/text.h"
#include "model/repair_json.h"
#include "plan/drain.h"
#include "repair/budget.h"
#include "repair/next_step.h"
#include "repair/preview.h"
#include "sources/data_sources.h"

namespace gpumuster::api {
namespace {

using repair::PlannedStep;

struct RepairPlan : RepairRow {
  Source source;
  RepairLevel level = RepairLevel::Off;
  repair::Preview preview;
  /// Why a request would begin nothing just now.
  std::string blocker;
  std::vector<std::string> warnings;
  health::Verdict verdict = health::Verdict::Ok;
};

// A repair does not wait for room elsewhere, but whoever asks for one should know.
std::vector<std::string> warningsFor(const RepairPlan& plan, const ViewContext& context) {
  std::vector<std::string> warnings;
  if (plan.preview.occupants.pods.empty()) return warnings;
  const auto leaves = [&](const Pod* pod) {
    return std::ranges::any_of(plan.preview.occupants.pods,
                               [&](const repair::Occupant& one) { return one.pod.get() == pod; });
  };
  for (const plan::Blocker& one :
       plan::planDrain({plan.node}, {*context.fleet, *context.supply(), context.settings->catalog}).blockers) {
    const bool isOfIt = one.pod != nullptr ? leaves(one.pod) : !plan.preview.occupants.isPartial;
    if (isOfIt && !isAmong(repair::kHarms, one.code)) warnings.push_back(one.summary);
  }
  return warnings;
}

Result<> checkCard(const std::string& typed, const ledger::NodeLedger& node, const RepairPlan& plan, WallTime now) {
  const health::NodeHealth health = health::assess(node, now);
  const auto card =
      std::ranges::find_if(health.cards, [&](const auto& one) { return goesBy(one.id, one.identity, typed); });
  if (card == health.cards.end())
    return Error{ErrorKind::NotFound,
                 fmt::format("{0} has no card '{1}'; see 'gpumuster gpus {0}'", plan.node, printable(typed, 100))};
  const auto repair = repairOf(node.node());
  if (plan.state == RepairRow::State::None || card->verdict == health::Verdict::Failed ||
      (plan.step && repair && repair::includes(repair->cards, card->id)))
    return {};
  return invalid("{} has not failed; the fault of {} is {}", card->id.name(), plan.node, plan.fault);
}

Result<RepairPlan> planRepair(const Request& request) {
  const ViewContext context = TRY(request.context());
  const auto ledger = context.ledger();
  const std::string name = nodeNameIn(request["node"]);
  const auto node = std::ranges::find(ledger->nodes, name, [](const auto& one) { return one->node().name; });
  if (node == ledger->nodes.end()) return sources::noSuchNode(name, context.source.description);
  const RepairBudget budget = repair::budgetIn(*context.fleet, context.now);
  const repair::Situation situation{**node, *context.fleet, budget, context.now};
  RepairPlan plan{{repair::standingOf(situation), name},
                  sourceOfRepairs(context, budget),
                  budget.policy.level,
                  repair::previewOf(situation)};
  if (!request["gpu"].empty()) TRY(checkCard(request["gpu"], **node, plan, context.now));
  const bool isKnown = repair::failuresOf(situation.state(), context.now).has_value();
  if (plan.state == RepairRow::State::Waiting || plan.state == RepairRow::State::Held ||
      (plan.state == RepairRow::State::None && !isKnown))
    plan.blocker =
        isKnown ? repair::whyNoStart(situation, true)
                : "repair needs a current report and heartbeat from its gpumuster-node, with a remedy for the failure";
  plan.warnings = warningsFor(plan, context);
  plan.verdict = !isKnown               ? health::Verdict::Unknown
                 : plan.blocker.empty() ? health::Verdict::Ok
                                        : health::Verdict::Failed;
  return plan;
}

std::string_view stateOf(const PlannedStep& step) {
  constexpr std::array kNames{"done", "current", "next"};
  return kNames.at(static_cast<std::size_t>(step.state));
}

Record<RepairPlan> repairPlanRecord() {
  using repair::Occupant;
  const auto step = Record<PlannedStep>("PlannedStep")
                        .field(
                            "step", [](const PlannedStep& it) { return nameOf(it.kind); }, stepChoices())
                        .field("state", stateOf, Choices{.words = {"done", "current", "next"}})
                        .field("at", &PlannedStep::at)
                        .field("detail", &PlannedStep::detail)
                        .field("result", [](const PlannedStep& it) { return known(it.result); });
  const auto pod = Record<Occupant>("Occupant")
                       .field("namespace", [](const Occupant& it) { return it.pod->namespaceName; })
                       .field("pod", [](const Occupant& it) { return it.pod->name; })
                       .field(
                           "hindrance", [](const Occupant& it) { return known(it.hindrance); },
                           "Why it is waited for, and not evicted.");
  return sourcedRecord<RepairPlan>("RepairPlan")
      .include(repairRowRecord())
      .field(
          "level", [](const RepairPlan& it) { return nameOf(it.level); }, levelChoices())
      .field(
          "blocker", [](const RepairPlan& it) { return known(it.blocker); },
          "Why a request would begin nothing just now.")
      .list(
          "steps", [](const RepairPlan& it) { return it.preview.steps; }, step,
          "Those so far, and those that follow if each succeeds.")
      .list(
          "pods", [](const RepairPlan& it) { return it.preview.occupants.pods; }, pod, "Those that have yet to leave.")
      .field("warnings", &RepairPlan::warnings, "What `plan drain` says of those pods.");
}

std::string headlineOf(const RepairPlan& plan) {
  if (plan.state == RepairRow::State::None)
    return plan.blocker.empty() ? fmt::format("{} has no failure, so there is nothing to repair.", plan.node) : "";
  if (plan.state == RepairRow::State::Held) return fmt::format("{} is held for a person: {}.", plan.node, plan.reason);
  if (plan.state == RepairRow::State::Waiting)
    return fmt::format("{} has failed: {}.{}", plan.node, plan.fault,
                       plan.reason.empty() || !plan.blocker.empty() ? "" : " It waits: " + plan.reason + '.');
  return fmt::format("{} is in repair for {}.{}", plan.node, plan.fault,
                     plan.reason.empty() ? "" : " It waits: " + plan.reason + '.');
}

Printout repairPlanText(const RepairPlan& plan, Format format) {
  Table table{{"STEP", "STATE", "AT", "DETAIL", "RESULT"}};
  for (const PlannedStep& step : plan.preview.steps)
    table.rows.push_back({std::string(nameOf(step.kind)), std::string(stateOf(step)),
                          step.at ? secondText(*step.at) : "", step.detail, step.result});
  const std::string headline = headlineOf(plan);
  std::string before = headline.empty() ? "" : sentence(headline, format);
  if (!plan.blocker.empty())
    before += sentence(fmt::format("No repair of {} can begin now: {}.", plan.node, plan.blocker), format);
  std::string after = plan.preview.occupants.pods.empty() ? "" : heading("Pods that have to leave", format);
  for (const repair::Occupant& one : plan.preview.occupants.pods) {
    const std::string why = one.hindrance.empty() ? ""
                            : one.hindrance == repair::kIgnoresCordon
                                ? ": it is waited for, since it came in spite of the cordon"
                                : fmt::format(": it is waited for, unless --repair-evicts has {}", one.hindrance);
    after += listItem(objectKey(one.pod->namespaceName, one.pod->name) + why, format);
  }
  if (!plan.warnings.empty()) after += heading("Warnings", format);
  for (const std::string& warning : plan.warnings) after += listItem(warning, format);
  return {.before = before + (table.rows.empty() ? "" : "\n"), .table = std::move(table), .after = after};
}

}  // namespace

View repairPlanView() {
  return defineView({.name = "repair",
                     .summary = "Show the steps of a failed node's repair, and with --apply ask for them",
                     .description = "The steps of a node's repair so far, those that would follow, and the pods that "
                                    "have to leave. Nothing is changed.",
                     .tool = "plan_node_repair",
                     .operationId = "planRepair",
                     .route = "repair/{node}",
                     .parameters = {{.name = "node", .description = "The node", .isRequired = true},
                                    {"gpu", "The card that you take to have failed"}},
                     .needsJobs = true,
                     .needsRepairs = true,
                     .isSearch = true},
                    planRepair, repairPlanRecord(), repairPlanText);
}

}  // namespace gpumuster::api
