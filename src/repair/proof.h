#pragma once

#include <string>

#include "repair/faults.h"

namespace gpumuster::repair {

/// What the node has yet to show before its quiet period can run; empty if nothing.
std::string missingProof(const Situation& situation, const NodeRepair& repair);

}  // namespace gpumuster::repair
