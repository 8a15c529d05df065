#include "manifests.h"

namespace gpumuster::simulation {
namespace {

Json hasNvidiaCard() {
  return Json::parse(R"([{"feature": "pci.device", "matchExpressions": {"vendor": {"op": "In", "value": ["10de"]}}}])");
}

}  // namespace

Json nodeManifest(const std::string& name) {
  static const Json kNode = Json::parse(R"({
    "metadata": {"labels": {"example.com/foreign": "0", "feature.node.kubernetes.io/foreign": "0", "nvidia.com/foreign": "0"},
                 "annotations": {"example.com/foreign": "0"}},
    "spec": {"taints": [{"key": "example.com/foreign", "value": "0", "effect": "PreferNoSchedule"}]},
    "status": {"capacity": {"cpu": "16", "memory": "64Gi", "ephemeral-storage": "1Ti", "pods": "110", "nvidia.com/gpu": "2"},
               "conditions": [{"type": "Ready", "status": "True", "reason": "foreign"}]}})");
  Json node = kNode;
  node["metadata"]["name"] = name;
  return node;
}

Json podManifest(const std::string& name, const std::string& node, const char* phase, std::size_t cores) {
  const Json container = {{"name", "main"},
                          {"resources", {{"limits", {{"cpu", std::to_string(cores)}, {"nvidia.com/gpu", "1"}}}}}};
  return {{"metadata", {{"namespace", "default"}, {"name", name}}},
          {"spec", {{"nodeName", node}, {"containers", Json::array({container})}}},
          {"status", {{"phase", phase}}}};
}

Json ruleManifest() {
  const Json rule = {{"name", "nvidia"},
                     {"labels", {{"example.com/ruled", "true"}}},
                     {"taints", Json::array({{{"key", kRuleTaint}, {"effect", "PreferNoSchedule"}}})},
                     {"matchFeatures", hasNvidiaCard()}};
  return {{"metadata", {{"name", kRuleName}}}, {"spec", {{"rules", Json::array({rule})}}}};
}

Json classManifest() {
  return {{"metadata", {{"name", kClassName}, {"labels", {{"akash.network", "true"}}}}},
          {"provisioner", "rancher.io/local-path"}};
}

Json groupManifest() {
  const Json rule = {{"name", "nvidia"}, {"matchFeatures", hasNvidiaCard()}};
  return {{"metadata", {{"namespace", "default"}, {"name", "gpus"}}},
          {"spec", {{"featureGroupRules", Json::array({rule})}}}};
}

Json featureManifest(const std::string& node) {
  return {{"metadata", {{"namespace", "default"}, {"name", node}, {"labels", {{kNodeNameLabel, node}}}}},
          {"spec", {{"labels", {{"example.com/featured", "true"}}}}}};
}

Json forgedHeartbeat(const std::string& node, WallTime renewed) {
  return {{"metadata",
           {{"namespace", "tenant"}, {"name", "gpumuster-node-" + node}, {"labels", {{kHeartbeatLabel, "true"}}}}},
          {"spec", {{"holderIdentity", node}, {"leaseDurationSeconds", 1}, {"renewTime", formatTimestamp(renewed)}}}};
}

akash::LabelSettings settingsFor(labels::Families families) {
  static const auto kAkash = std::make_shared<const akash::Settings>(akash::Settings{
      .config = akash::Config::parse("{version: v1, cluster_storage: [beta3]}").value(), .writesLabels = true});
  static const auto kNfd = std::make_shared<const nfd::Settings>();
  return akash::LabelSettings({.families = families, .enableTaints = true, .homeNamespace = "default"}, kAkash, kNfd);
}

}  // namespace gpumuster::simulation
