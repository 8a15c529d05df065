#include "labels/dependants.h"

#include <algorithm>
#include <array>

#include "labels/records.h"

namespace gpumuster::labels {
namespace {

constexpr std::array kGpuNodeLabels{"nvidia.com/gpu.present", "pci-10de.present", "pci-0300_10de.present",
                                    "pci-0302_10de.present"};
// By these the operator chooses a GPU node's driver and features.
constexpr std::array kReadOnGpuNodes{"kernel-version.full",
                                     "pci-15b3.present",
                                     "system-os_release.ID",
                                     "system-os_release.VERSION_ID",
                                     "system-os_release.VERSION_ID.major",
                                     "system-os_release.OSTREE_VERSION",
                                     "system-os_release.RHEL_VERSION",
                                     "system-os_release.OPENSHIFT_VERSION",
                                     "nvidia.com/mig.capable",
                                     "nvidia.com/gpu.product"};

}  // namespace

bool isGpuNodeMark(std::string_view key) {
  return std::ranges::any_of(kGpuNodeLabels, [&](const char* name) { return withFeaturePrefix(name) == key; });
}

std::string dependantOf(const std::string& key, const Node& node, const std::vector<Shared<DaemonSet>>& daemonSets) {
  for (const auto& daemonSet : daemonSets) {
    if (daemonSet->selectedKeys.contains(key))
      return fmt::format("the DaemonSet {} selects on it", objectKey(daemonSet->namespaceName, daemonSet->name));
  }
  if (isGpuNodeMark(key)) return "NVIDIA's GPU operator removes the driver when it goes";
  const bool isGpuNode = std::ranges::any_of(
      kGpuNodeLabels, [&](const char* name) { return node.labels.contains(withFeaturePrefix(name)); });
  const auto isKey = [&](const char* name) { return withFeaturePrefix(name) == key; };
  return isGpuNode && std::ranges::any_of(kReadOnGpuNodes, isKey) ? "NVIDIA's GPU operator reads it" : "";
}

}  // namespace gpumuster::labels
