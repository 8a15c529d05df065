#pragma once

#include <string>

#include "model/objects.h"

namespace gpumuster::health {

/// The label by which NVIDIA's GPU operator has paused the node, as "key=value"; empty if it has not.
std::string maintenanceOf(const Node& node);
Finding maintenanceFinding(const std::string& label);

}  // namespace gpumuster::health
