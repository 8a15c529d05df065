#pragma once

#include <string>

#include "model/objects.h"

namespace gpumuster::health {

/// The label by which NVIDIA's GPU operator has paused the node, as "key=value"; empty if it has not.
std::string maintenanceOf(const Node& node);
/// While the GPU operator changes a node's driver or MIG layout, nothing about it can be compared.
bool isInFlux(const Node& node);
/// Who else is at work on the machine, as far as the Node shows; empty for nobody.
std::string otherWorkOn(const Node& node);

Finding maintenanceFinding(const std::string& label);

}  // namespace gpumuster::health
