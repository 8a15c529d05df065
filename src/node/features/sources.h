#pragma once

#include <string>

#include "node/features/collector.h"

// Node Feature Discovery's sources, under its feature and element names.
namespace gpumuster::node {

void collectCpu(Collector& collector);
/// `configFile`, if given, is tried before the usual places of the kernel's configuration.
void collectKernel(Collector& collector, const std::string& configFile);
void collectMemory(Collector& collector);
void collectNetwork(Collector& collector);
void collectPci(Collector& collector);
void collectStorage(Collector& collector);
void collectSystem(Collector& collector);
void collectUsb(Collector& collector);

/// Where the firmware's description of the machine is.
std::string dmiDirectory(const HostRoot& root);

}  // namespace gpumuster::node
