#pragma once

#include <vector>

#include "host/scanner.h"
#include "model/objects.h"

namespace gpumuster::sources {

/// The objects that a cluster would hold if this machine were its one node and ran no pods.
std::vector<Object> localObjects(const host::HostRoot& root, const host::Scan& scan);

}  // namespace gpumuster::sources
