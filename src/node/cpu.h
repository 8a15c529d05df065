#pragma once

#include "model/report.h"
#include "node/host_root.h"

namespace gpumuster::node {

/// The online CPUs by socket: placed by sysfs where it has a topology, and named by /proc/cpuinfo.
Reading<CpuSection> readCpu(const HostRoot& root);

}  // namespace gpumuster::node
