#include "base/text.h"
#include "node/features/sources.h"
#include "node/pci.h"

namespace gpumuster::node {
namespace {

// A device whose class is "00" leaves that to each of its interfaces.
void addUsbDevice(const Collector& collector, const std::string& directory, std::vector<Labels>& devices) {
  const HostRoot& root = collector.root;
  Labels device{{"class", root.text(directory + "/bDeviceClass")},
                {"vendor", root.text(directory + "/idVendor")},
                {"device", root.text(directory + "/idProduct")},
                {"serial", root.text(directory + "/serial")}};
  std::erase_if(device, [](const auto& entry) { return entry.second.empty(); });
  if (labelValue(device, "class") != "00") return devices.push_back(device);
  for (const auto& name : root.list(directory).value_or(std::vector<std::string>())) {
    device["class"] = root.text(fmt::format("{}/{}/bInterfaceClass", directory, name));
    if (!device["class"].empty()) devices.push_back(device);
  }
}

}  // namespace

void collectNetwork(Collector& collector) {
  const std::string directory = "sys/class/net/";
  const auto names = collector.list("network.device", directory);
  if (!names) return collector.markUnread("network.virtual");
  std::vector<Labels> physical;
  std::vector<Labels> others;
  for (const auto& name : *names) {
    if (name == "bonding_masters") continue;
    const bool hasDevice = collector.root.exists(directory + name + "/device");
    Labels interface = collector.attributes(directory + name, {"operstate", "speed", "mtu"});
    interface.emplace("name", reportText(name));
    if (hasDevice)
      interface.merge(collector.attributes(directory + name + "/device", {"sriov_numvfs", "sriov_totalvfs"}));
    (hasDevice ? physical : others).push_back(std::move(interface));
  }
  collector.put("network.device", {.instances = std::move(physical)});
  collector.put("network.virtual", {.instances = std::move(others)});
}

void collectPci(Collector& collector) {
  const std::string directory = "sys/bus/pci/devices/";
  const auto addresses = collector.list("pci.device", directory);
  if (!addresses) return;
  std::vector<Labels> devices;
  bool complete = !isBusHidden(collector.root);
  for (const auto& address : *addresses) {
    if (!contains(address, ":")) continue;
    const PciIds ids = readPciIds(collector.root, directory + address + '/', true);
    // It may be the very card that a label stands for.
    if (ids.classCode.empty() || ids.vendor.empty() || ids.device.empty()) {
      complete = false;
      continue;
    }
    Labels& device = devices.emplace_back(
        collector.attributes(directory + address, {"sriov_totalvfs", "iommu_group/type", "iommu/intel-iommu/version"}));
    device.insert({{"class", ids.classCode.substr(0, 4)}, {"vendor", ids.vendor}, {"device", ids.device}});
    if (!ids.subsystemVendor.empty()) device.emplace("subsystem_vendor", ids.subsystemVendor);
    if (!ids.subsystemDevice.empty()) device.emplace("subsystem_device", ids.subsystemDevice);
  }
  if (!complete) collector.markUnread("pci.device");
  collector.put("pci.device", {.instances = std::move(devices)});
}

void collectStorage(Collector& collector) {
  const auto names = collector.list("storage.block", "sys/block");
  if (!names) return;
  std::vector<Labels> devices;
  for (const auto& name : *names) {
    devices.push_back(collector.attributes("sys/block/" + name + "/queue", {"dax", "rotational", "nr_zones", "zoned"}));
    devices.back().emplace("name", reportText(name));
  }
  collector.put("storage.block", {.instances = std::move(devices)});
}

void collectUsb(Collector& collector) {
  const std::string directory = "sys/bus/usb/devices/";
  const auto names = collector.listOptional("usb.device", directory);
  if (!names) return;
  std::vector<Labels> devices;
  for (const auto& name : *names) {
    if (collector.root.exists(directory + name + "/idProduct")) addUsbDevice(collector, directory + name, devices);
  }
  collector.put("usb.device", {.instances = std::move(devices)});
}

}  // namespace gpumuster::node
