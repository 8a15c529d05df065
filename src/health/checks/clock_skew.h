#pragma once

#include <optional>

#include "model/fleet.h"

namespace gpumuster::health {

/// Null unless the node's heartbeat shows that its clock is wrong.
std::optional<Finding> clockSkewFinding(const NodeState& state, WallTime now);

}  // namespace gpumuster::health
