#pragma once

#include <string_view>
#include <vector>

#include "model/fleet.h"

namespace gpumuster::ledger {

/// The devices that the kubelet gave a container, by the node's report, without the numbers of their replicas. Empty
/// if it does not say.
std::vector<std::string_view> kubeletIds(const NodeState& state, const Pod& pod, std::string_view container,
                                         std::string_view resource);

}  // namespace gpumuster::ledger
