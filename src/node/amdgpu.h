#pragma once

#include <optional>

#include "model/report.h"
#include "node/host_root.h"

namespace gpumuster::node {

/// What the amdgpu driver and its compute topology (KFD) say. Neither a value nor a problem where it drives no card.
Reading<AmdSection> readAmdgpu(const HostRoot& root, const std::optional<PciSection>& pci);

}  // namespace gpumuster::node
