#pragma once

#include <vector>

#include "model/objects.h"
#include "node/scanner.h"

namespace gpumuster::sources {

/// The objects that a cluster would hold if this machine were its one node and ran no pods.
std::vector<Object> localObjects(const node::HostRoot& root, const node::Scan& scan);

}  // namespace gpumuster::sources
