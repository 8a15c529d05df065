#include "audit/offers.h"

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

std::string presenceLabel(const Node& node, std::string_view vendor) {
  for (const char* name : {"gpu.product", "gpu.present", "gpu.device-id"}) {
    const std::string key = fmt::format("{}.com/{}", vendor, name);
    if (const auto value = labelValue(node.labels, key); !value.empty() && value != "false")
      return fmt::format("{}={}", key, value);
  }
  return "";
}

}  // namespace gpumuster::audit
