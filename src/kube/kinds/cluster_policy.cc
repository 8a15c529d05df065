#include "base/text.h"
#include "kube/kinds/kind.h"

namespace gpumuster::kube {
namespace {

using json::Value;

ClusterPolicy readClusterPolicy(Value root) {
  ClusterPolicy policy;
  const auto readConfig = [&](std::string_view key, Value value) {
    if (key == "name") policy.configMap = value.text();
    if (key == "default") policy.defaultConfig = value.text();
  };
  const auto readSpec = [&](std::string_view key, Value value) {
    if (key == "mig") value.field("strategy", [&](Value strategy) { policy.migStrategy = strategy.text(); });
    if (key == "devicePlugin") value.field("config", [&](Value config) { config.fields(readConfig); });
  };
  policy.name = readObject(root, [&](std::string_view key, Value value) {
                  if (key == "spec") value.fields(readSpec);
                  if (key == "status")
                    value.field("namespace", [&](Value name) { policy.operatorNamespace = name.text(); });
                }).name;
  return policy;
}

}  // namespace

Kind clusterPolicyKind() {
  return {
      .id = kindOf<ClusterPolicy>(),
      .apiVersion = "nvidia.com/v1",
      .name = "ClusterPolicy",
      .plural = "clusterpolicies",
      .isOptional = true,
      .decode = [](const Encoded& object) { return Object::of(readClusterPolicy(object.root)); },
      .snapshotFields =
          R"({"spec": {"mig": {"strategy": 1}, "devicePlugin": {"config": 1}}, "status": {"namespace": 1}})",
  };
}

}  // namespace gpumuster::kube
