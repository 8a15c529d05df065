#include "api/records/repair.h"

#include "api/incident_log.h"

namespace gpumuster::api {

Source sourceOfRepairs(const ViewContext& context, const RepairBudget& budget) {
  Source source = context.source;
  if (context.fleet->repairInputs->unlisted.contains(kindOf<RepairBudget>())) {
    source.remarks.emplace_back(
        "The RepairBudget could not be listed, so the level of repair is not known, and is shown as off.");
  } else if (!budget.error.empty()) {
    source.remarks.push_back(fmt::format("The RepairBudget cannot be read: {}.", budget.error));
  }
  return source;
}

Record<RepairRow> repairRowRecord() {
  using Row = RepairRow;
  return Record<Row>("NodeRepair")
      .field("node", &Row::node)
      .field(
          "state", [](const Row& it) { return it.name(); },
          Choices{"RepairState",
                  {Row::kNames.begin(), Row::kNames.end()},
                  "A node that is `waiting` has a failure and no repair. One that is `held` waits for a person. One "
                  "that is `overdue` has no controller at work on it."})
      .field("fault", [](const Row& it) { return known(it.fault); })
      .field(
          "step", [](const Row& it) { return it.step ? known(nameOf(it.step->kind)) : std::nullopt; }, stepChoices())
      .field("since", &Row::since, "When that step, or else the failure, began.")
      .field("deadline", &Row::deadline, "When the step is given up.")
      .field("reason", [](const Row& it) { return known(it.reason); }, "What it waits for, or why it is held.");
}

Choices levelChoices() {
  return {"RepairLevel", {kRepairLevels.begin(), kRepairLevels.end()}, "The most that the controller may do."};
}

}  // namespace gpumuster::api
