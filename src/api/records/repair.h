#pragma once

#include "api/output/record.h"
#include "api/view_context.h"
#include "repair/standing.h"

namespace gpumuster::api {

struct RepairRow : repair::Standing {
  std::string node;
};

Record<RepairRow> repairRowRecord();
Choices levelChoices();
/// With a remark if the budget is not known.
Source sourceOfRepairs(const ViewContext& context, const RepairBudget& budget);

}  // namespace gpumuster::api
