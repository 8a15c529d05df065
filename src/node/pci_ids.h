#pragma once

#include <vector>

#include "model/report.h"
#include "node/host_root.h"

namespace gpumuster::node {

/// Fills in `name` from the host's pci.ids, and then from this system's. Neither need exist.
void nameFromPciIds(const HostRoot& root, std::vector<PciDevice>& devices);

}  // namespace gpumuster::node
