#pragma once

#include "model/report.h"
#include "node/host_root.h"

namespace gpumuster::node {

/// The memory that the kernel manages, in all and by NUMA node.
Reading<MemorySection> readMemory(const HostRoot& root);

}  // namespace gpumuster::node
