#include "kube/kinds/kind.h"
#include "model/repair_json.h"

namespace gpumuster::kube {
namespace {

template <class T>
Object decodeOwnRecord(const Encoded& object) {
  std::string spec = "{}";
  const Metadata metadata = readObject(object.root, [&](std::string_view key, json::Value value) {
    if (key == "spec") spec = value.rawObject();
  });
  T decoded{metadata.name, metadata.resourceVersion};
  readSpec(spec, decoded);
  return Object::of(std::move(decoded));
}

template <class T>
Kind ownRecordKind(std::string_view name, std::string_view plural) {
  return {.id = kindOf<T>(),
          .apiVersion = kRepairApiVersion,
          .name = name,
          .plural = plural,
          .use = Use::Repair,
          .isOptional = true,
          .decode = decodeOwnRecord<T>,
          .isSame = isEqual<T>};
}

template <class T>
Kind maintenanceKind(std::string_view apiVersion) {
  const auto decode = [](const Encoded& object) {
    std::string node;
    const Metadata metadata = readObject(object.root, [&](std::string_view key, json::Value value) {
      if (key == "spec") value.field("nodeName", [&](json::Value name) { node = name.text(); });
    });
    return Object::of(T{{metadata.namespaceName, metadata.name, node}});
  };
  return {.id = kindOf<T>(),
          .apiVersion = apiVersion,
          .name = "NodeMaintenance",
          .plural = "nodemaintenances",
          .use = Use::Repair,
          .isOptional = true,
          .decode = decode,
          .snapshotFields = R"({"spec": {"nodeName": 1}})"};
}

}  // namespace

Kind cardHistoryKind() { return ownRecordKind<CardHistory>("CardHistory", "cardhistories"); }
Kind repairBudgetKind() { return ownRecordKind<RepairBudget>("RepairBudget", "repairbudgets"); }
Kind medik8sMaintenanceKind() { return maintenanceKind<Medik8sMaintenance>("nodemaintenance.medik8s.io/v1beta1"); }
Kind nvidiaMaintenanceKind() { return maintenanceKind<NvidiaMaintenance>("maintenance.nvidia.com/v1alpha1"); }

}  // namespace gpumuster::kube
