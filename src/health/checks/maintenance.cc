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
    if (label->second.starts_with("paused") && label->second != kPausedForReset)
      return label->first + '=' + label->second;
  }
  return "";
}

bool isInFlux(const Node& node) {
  const auto upgrade = labelValue(node.labels, "nvidia.com/gpu-driver-upgrade-state");
  const bool isUpgrading =
      !upgrade.empty() && upgrade != "upgrade-done" && upgrade != "upgrade-failed" && upgrade != "upgrade-required";
  return isUpgrading || !maintenanceOf(node).empty() ||
         labelValue(node.labels, "nvidia.com/mig.config.state") == "pending";
}

std::string otherWorkOn(const Node& node) {
  if (isInFlux(node)) return "the GPU operator is changing its driver or its MIG layout";
  if (node.annotations.contains("weave.works/kured-reboot-in-progress")) return "kured is rebooting it";
  if (labelValue(node.annotations, "machineconfiguration.openshift.io/state") == "Working")
    return "the Machine Config Operator is updating it";
  for (const char* key :
       {"medik8s.io/drain", "remediation.medik8s.io/self-node-remediation", "node.kubernetes.io/out-of-service",
        "ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"}) {
    if (node.hasTaint(key)) return fmt::format("it has the taint {}", key);
  }
  return "";
}

Finding maintenanceFinding(const std::string& label) {
  return kMaintenance.finding(
      {.summary = "the GPU operator has paused the node for maintenance, so NVML is left alone", .evidence = {label}});
}

Check maintenanceCheck() { return {.title = "Maintenance", .codes = {kMaintenance}}; }

}  // namespace gpumuster::health
