#pragma once

#include <string>
#include <vector>

#include "model/objects.h"

// Who would be harmed if a label went.
namespace gpumuster::labels {

/// Whether NVIDIA's GPU operator knows a GPU node by it. Losing these costs a node the operator's pods, the driver
/// among them.
bool isGpuNodeMark(std::string_view key);

/// "the DaemonSet a/b selects on it"; empty if nothing is known to depend on the label.
std::string dependantOf(const std::string& key, const Node& node, const std::vector<Shared<DaemonSet>>& daemonSets);

}  // namespace gpumuster::labels
