#include "health/checks/maintenance.h"

#include "health/check.h"

namespace gpumuster::health {
namespace {

constexpr FindingCode kMaintenance{.name = "maintenance",
                                   .severity = Severity::Info,
                                   .when = "NVIDIA's GPU operator has paused the node.",
                                   .action = "wait for the operator to finish"};

}  // namespace

std::string maintenanceOf(const Node& node) {
  constexpr std::string_view kPrefix = "nvidia.com/gpu.deploy.";
  for (auto label = node.labels.lower_bound(kPrefix); label != node.labels.end() && label->first.starts_with(kPrefix);
       ++label) {
    if (label->second.starts_with("paused")) return label->first + '=' + label->second;
  }
  return "";
}

Finding maintenanceFinding(const std::string& label) {
  return kMaintenance.finding(
      {.summary = "the GPU operator has paused the node for maintenance, so NVML is left alone", .evidence = {label}});
}

Check maintenanceCheck() { return {.title = "Maintenance", .codes = {kMaintenance}}; }

}  // namespace gpumuster::health
