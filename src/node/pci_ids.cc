#include "node/pci_ids.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace gpumuster::node {
namespace {

// Vendors are lines "10de  Name" in ascending order, each followed by its devices as "\t2330  Name". The file is
// over a megabyte, so it is read line by line, and only as far as needed.
void nameFromFile(const std::string& path, std::vector<PciDevice>& devices) {
  std::string lastVendor;
  for (const auto& device : devices) {
    if (device.name.empty()) lastVendor = std::max(lastVendor, device.vendorId);
  }
  if (std::error_code ignored; lastVendor.empty() || !std::filesystem::is_regular_file(path, ignored)) return;

  std::ifstream file(path);
  std::string vendor;
  bool wanted = false;
  for (std::string line; vendor <= lastVendor && std::getline(file, line);) {
    if (line.size() < 8 || line[0] == '#') continue;
    if (line[0] != '\t') {
      vendor = line.substr(0, 4);
      wanted = std::ranges::find(devices, vendor, &PciDevice::vendorId) != devices.end();
    } else if (wanted) {
      const std::string_view entry = line;
      for (auto& device : devices) {
        if (device.name.empty() && device.vendorId == vendor && device.deviceId == entry.substr(1, 4)) {
          device.name = reportText(entry.substr(5));
        }
      }
    }
  }
}

}  // namespace

void nameFromPciIds(const HostRoot& root, std::vector<PciDevice>& devices) {
  const auto nameFrom = [&](const HostRoot& system) {
    for (const char* file : {"usr/share/misc/pci.ids", "usr/share/hwdata/pci.ids"}) {
      if (const auto path = system.resolve(file)) return nameFromFile(*path, devices);
    }
  };
  nameFrom(root);
  if (!root.isThisSystem()) nameFrom(HostRoot("/"));
}

}  // namespace gpumuster::node
