#include <algorithm>

#include "api/records/repair.h"
#include "api/select.h"
#include "base/text.h"
#include "repair/budget.h"

namespace gpumuster::api {
namespace {

struct RepairList {
  Source source;
  RepairBudget budget;
  std::vector<RepairRow> rows;
  WallTime now;
};

RepairList listRepairs(const ViewContext& context) {
  RepairList list{{}, repair::budgetIn(*context.fleet, context.now), {}, context.now};
  list.source = sourceOfRepairs(context, list.budget);
  for (const auto ledger = context.ledger(); const auto& node : ledger->nodes) {
    RepairRow row{repair::standingOf({*node, *context.fleet, list.budget, context.now}), node->node().name};
    if (row.state != RepairRow::State::None) list.rows.push_back(std::move(row));
  }
  std::ranges::stable_sort(list.rows, std::greater(), &RepairRow::state);
  return list;
}

Record<RepairList> repairsRecord() {
  const auto limit = [](std::int64_t RepairPolicy::* member) {
    return [member](const RepairList& it) {
      return it.budget.policy.level >= RepairLevel::Drain ? std::optional(it.budget.policy.*member) : std::nullopt;
    };
  };
  return sourcedRecord<RepairList>("Repairs")
      .field(
          "level", [](const RepairList& it) { return nameOf(it.budget.policy.level); }, levelChoices())
      .field("at_once", limit(&RepairPolicy::atOnce), "This and the next two are the bounds, in nodes.")
      .field("in_total", limit(&RepairPolicy::inTotal))
      .field("stop_at", limit(&RepairPolicy::stopAt))
      .field("stopped",
             [](const RepairList& it) {
               return it.budget.stoppedAt ? known(repair::describeStop(it.budget)) : std::nullopt;
             })
      .list("repairs", &RepairList::rows, repairRowRecord());
}

Printout repairsText(const RepairList& list, Format format) {
  Table table{{"NODE", "STATE", "STEP", {"FOR", kAlways, "SECONDS"}, "REASON", {"FAULT", kAsDetail | kInMarkdown}}};
  for (const RepairRow& row : list.rows) {
    const Duration age = std::max(list.now - row.since.value_or(list.now), 0ms);
    table.rows.push_back({row.node,
                          {std::string(row.name()), row.state == RepairRow::State::Active ? Tone::Doubtful : Tone::Bad},
                          row.step ? std::string(nameOf(row.step->kind)) : "",
                          row.since ? Cell::of(static_cast<double>(age / 1s), formatDuration(age)) : Cell(),
                          row.reason,
                          row.fault});
  }
  const RepairPolicy& policy = list.budget.policy;
  std::string head = fmt::format("The level of repair is {}", nameOf(policy.level));
  if (policy.level >= RepairLevel::Drain)
    head += fmt::format("{}: {} at once, {} in total, and a stop when {} fail together",
                        policy.onRequest ? ", on request" : "", counted(policy.atOnce, "node"), policy.inTotal,
                        policy.stopAt);
  const std::string stop =
      list.budget.stoppedAt ? sentence("Now " + repair::describeStop(list.budget) + '.', format) : "";
  return {.before = sentence(head + '.', format) + stop,
          .table = std::move(table),
          .ifEmpty = "No node is in repair, or is known to need one.\n"};
}

}  // namespace

View repairsView() {
  return defineView({.name = "repairs",
                     .summary = "List the nodes that are in repair, are held for a person, or wait for a repair",
                     .description = "The level and bounds of repair, whether it is stopped, and each node that is in "
                                    "repair, is held for a person or has a failure that waits, with the reason.",
                     .example = "gpumuster repairs",
                     .tool = "list_node_repairs",
                     .operationId = "listRepairs",
                     .parameters = {sortParameter()},
                     .rows = "repairs",
                     .needsRepairs = true,
                     .unsummed = {"at_once", "in_total", "stop_at"}},
                    listRepairs, repairsRecord(), repairsText);
}

}  // namespace gpumuster::api
