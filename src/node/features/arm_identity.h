#pragma once

#include <string_view>

#include "node/features/cpuid.h"

namespace gpumuster::node {

/// From the first processor in an arm64 /proc/cpuinfo, which spells out the hardware capabilities and the MIDR
/// register.
CpuIdentity identifyArm(std::string_view cpuinfo);

}  // namespace gpumuster::node
