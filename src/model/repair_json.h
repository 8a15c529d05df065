#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "model/objects.h"
#include "model/repair_objects.h"

// The stored forms of repairs and incidents.
namespace gpumuster {

constexpr std::string_view kRepairApiVersion = "gpumuster.dev/v1alpha1";

/// Null if the Node has none, or one that cannot be read.
std::optional<NodeRepair> repairOf(const Node& node);
std::string encodeRepair(NodeRepair repair);

/// Each object's `spec`. One that cannot be read says why in its `error`, and holds nothing else.
Json specOf(CardHistory history);
Json specOf(RepairBudget budget);
void readSpec(std::string_view spec, CardHistory& history);
void readSpec(std::string_view spec, RepairBudget& budget);

}  // namespace gpumuster
