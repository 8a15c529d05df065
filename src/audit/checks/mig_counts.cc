#include "audit/check.h"
#include "base/text.h"
#include "gpus/capacity.h"

namespace gpumuster::audit {
namespace {

constexpr FindingCode kInstanceMismatch{
    .name = "count-mismatch",
    .severity = Severity::Failed,
    .when = "GFD's labels and the kubelet's capacity count a node's MIG instances differently.",
    .action =
        "restart the device plugin and GPU Feature Discovery on the node; if they still differ, see 'gpumuster "
        "health'"};

// GFD's labels and the capacity both count MIG instances, so they compare without knowing the cards.
void compareInstances(const Subject& /*subject*/, const ledger::NodeLedger& ledger, Report& report) {
  const Node& node = ledger.node();
  std::vector<std::string> evidence;
  const bool isSingle = contains(labelValue(node.labels, "nvidia.com/gpu.product"), "-MIG-");
  for (const auto& [key, value] : node.labels) {
    if (!key.ends_with(".count") ||
        !(key.starts_with("nvidia.com/mig-") || (isSingle && key == "nvidia.com/gpu.count")))
      continue;
    const std::string resource = key.substr(0, key.rfind('.'));
    const DeviceCapacity capacity = capacityOf(node, resource);
    if (capacity.isUncertain() || capacity.devices() == 0 || capacity.devices() == parseInteger(value)) continue;
    evidence.push_back(fmt::format("the label {}: {}", key, value));
    evidence.push_back(fmt::format("the kubelet's capacity of {}: {}", resource, capacity.devices()));
  }
  if (!evidence.empty())
    report.raise(kInstanceMismatch,
                 {.node = node.name, .summary = "its MIG instances are counted differently", .evidence = evidence});
}

}  // namespace

// The check of the cards' counts names the nodes that this one passes over.
Check migCountsCheck() {
  return {.title = "MIG instances",
          .codes = {kInstanceMismatch},
          .appliesTo = [](const ledger::NodeLedger& one) { return one.node().ready && !isInFlux(one.node()); },
          .onNode = compareInstances};
}

}  // namespace gpumuster::audit
