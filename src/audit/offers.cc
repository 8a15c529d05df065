#include "audit/offers.h"

#include <algorithm>

#include "base/text.h"

namespace gpumuster::audit {

bool isVendorsResource(std::string_view resource, std::string_view vendor) {
  if (vendor == "amd") return resource.starts_with("amd.com/");
  return (resource.starts_with("nvidia.com/") && !resource.starts_with("nvidia.com/gpumem") &&
          !resource.starts_with("nvidia.com/gpucores") && !contains(resource, "hostdev") &&
          !contains(resource, "rdma") && !contains(resource, "mlnx")) ||
         resource == "volcano.sh/vgpu-number" || resource == "volcano.sh/gpu-number";
}

bool isOfOtherScheme(std::string_view resource) {
  return contains(cut(resource, "/").second, "gpu") && !resource.starts_with("nvidia.com/") &&
         !resource.starts_with("amd.com/") && !resource.starts_with("volcano.sh/vgpu-");
}

bool isLeftOver(const Node& node, const std::string& resource) {
  return node.allocatable[resource].isZero() && !node.capacity[resource + ".shared"].isZero();
}

std::string presenceLabel(const Node& node, std::string_view vendor) {
  for (const char* name : {"gpu.product", "gpu.present", "gpu.device-id"}) {
    const std::string key = fmt::format("{}.com/{}", vendor, name);
    if (const auto value = labelValue(node.labels, key); !value.empty() && value != "false")
      return fmt::format("{}={}", key, value);
  }
  return "";
}

void compareInstances(const Node& node, Report& report) {
  std::vector<std::string> evidence;
  const bool isSingle = contains(labelValue(node.labels, "nvidia.com/gpu.product"), "-MIG-");
  for (const auto& [key, value] : node.labels) {
    if (!key.ends_with(".count") ||
        !(key.starts_with("nvidia.com/mig-") || (isSingle && key == "nvidia.com/gpu.count")))
      continue;
    const std::string resource = key.substr(0, key.rfind('.'));
    const auto replicas = parseInteger(labelValue(node.labels, resource + ".replicas")).value_or(1);
    const std::int64_t perInstance = std::max<std::int64_t>(replicas, 1);
    const std::int64_t plain = isLeftOver(node, resource) ? 0 : node.capacity[resource].whole();
    const std::int64_t shared = node.capacity[resource + ".shared"].whole();
    const std::int64_t instances = shared > 0 ? plain + shared / perInstance : plain / perInstance;
    if (instances == 0 || instances == parseInteger(value)) continue;
    evidence.push_back(fmt::format("the label {}: {}", key, value));
    evidence.push_back(fmt::format("the kubelet's capacity of {}: {}", resource, instances));
  }
  if (evidence.empty()) return;
  report.findings.push_back({.code = "count-mismatch",
                             .severity = Severity::Failed,
                             .node = node.name,
                             .summary = "its MIG instances are counted differently",
                             .evidence = std::move(evidence),
                             .action = "restart the device plugin and GPU Feature Discovery on the node; if they still "
                                       "differ, see 'gpumuster health'"});
}

}  // namespace gpumuster::audit
