#pragma once

#include "model/report.h"
#include "node/host_root.h"

namespace gpumuster::node {

/// Lower-case hex: six digits for the class, and four for the others. Empty where it cannot be read.
struct PciIds {
  std::string classCode;
  std::string vendor;
  std::string device;
  std::string subsystemVendor;
  std::string subsystemDevice;
};

/// `directory` ends in a slash.
PciIds readPciIds(const HostRoot& root, const std::string& directory, bool withSubsystem);

/// Sandboxes show an empty bus, and still have GPUs.
bool isBusHidden(const HostRoot& root);

/// The GPUs on the PCI bus, and the devices that could be mistaken for them. It needs no driver, and wakes no device.
Reading<PciSection> readPci(const HostRoot& root);

}  // namespace gpumuster::node
