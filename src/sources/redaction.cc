#include "sources/redaction.h"

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/text.h"
#include "kube/collection.h"
#include "kube/decode_pod_devices.h"
#include "labels/records.h"

namespace gpumuster::sources {
namespace {

// Objects can have very many keys, and an ordered one is searched from its start.
using Tree = nlohmann::json;

// In a shape, 1 keeps a member whole, and an object keeps those members of it, or of each of its items.
const char* shapeOf(ObjectKind kind) {
  switch (kind) {
    case ObjectKind::Node:
      return R"({"spec": {"unschedulable": 1, "taints": 1},
                 "status": {"capacity": 1, "allocatable": 1, "conditions": {"type": 1, "status": 1, "reason": 1}}})";
    case ObjectKind::Pod:
      return R"({"spec": {"nodeName": 1, "nodeSelector": 1, "affinity": 1, "tolerations": 1, "overhead": 1, "resources": 1,
                          "resourceClaims": 1, "hostNetwork": 1, "schedulerName": 1, "schedulingGates": 1,
                          "runtimeClassName": 1, "priorityClassName": 1, "topologySpreadConstraints": 1,
                          "volumes": {"emptyDir": 1, "persistentVolumeClaim": 1},
                          "containers": {"name": 1, "resources": 1, "restartPolicy": 1, "ports": 1},
                          "initContainers": {"name": 1, "resources": 1, "restartPolicy": 1, "ports": 1}},
                 "status": {"phase": 1, "resourceClaimStatuses": 1, "extendedResourceClaimStatus": 1,
                            "conditions": {"type": 1, "status": 1, "reason": 1, "message": 1},
                            "containerStatuses": {"name": 1, "resources": 1, "allocatedResources": 1,
                                                  "state": {"waiting": {"reason": 1}, "terminated": {"exitCode": 1}}},
                            "initContainerStatuses": {"name": 1, "resources": 1, "allocatedResources": 1,
                                                      "state": {"waiting": {"reason": 1}, "terminated": {"exitCode": 1}}}}})";
    case ObjectKind::StorageClass:
      return R"({"provisioner": 1, "parameters": {"clusterID": 1, "pool": 1, "dataPool": 1}})";
    case ObjectKind::Volume:
      return R"({"spec": {"storageClassName": 1, "capacity": 1}})";
    case ObjectKind::ClusterPolicy:
      return R"({"spec": {"mig": {"strategy": 1}, "devicePlugin": {"config": 1}}, "status": {"namespace": 1}})";
    case ObjectKind::DaemonSet:
      return R"({"spec": {"template": {"spec": {"nodeSelector": 1, "affinity": 1}}}})";
    case ObjectKind::Claim:
      return R"({"spec": {"devices": {"requests": 1}},
                 "status": {"reservedFor": 1, "allocation": {"nodeSelector": 1, "devices": {"results": 1}}}})";
    case ObjectKind::ConfigMap:
    case ObjectKind::VolcanoConfig:
    case ObjectKind::HamiConfig:
      return R"({"data": 1})";
    case ObjectKind::CephCluster:
      return R"({"status": {"state": 1}})";
    case ObjectKind::Namespace:
      return "{}";
    case ObjectKind::Group:
      return R"({"spec": 1, "status": 1})";
    case ObjectKind::Report:
    case ObjectKind::Heartbeat:
    case ObjectKind::NodeFeature:
    case ObjectKind::Rules:
    case ObjectKind::Slice:
      break;
  }
  return R"({"spec": 1})";
}

const Tree& wholeShape(ObjectKind kind) {
  static const auto kShapes = [] {
    std::array<Tree, kObjectKinds> shapes;
    for (std::size_t index = 0; index < kObjectKinds; ++index) {
      shapes.at(index) = Tree::parse(shapeOf(static_cast<ObjectKind>(index)));
      shapes.at(index)["metadata"] = Tree::parse(R"({"name": 1, "namespace": 1, "uid": 1, "labels": 1, "annotations": 1,
                                                     "creationTimestamp": 1, "deletionTimestamp": 1, "ownerReferences": 1})");
    }
    // It holds the time of the heartbeat by the API server's clock.
    shapes.at(static_cast<std::size_t>(ObjectKind::Heartbeat))["metadata"]["managedFields"] =
        Tree::parse(R"({"manager": 1, "time": 1, "fieldsV1": {"f:spec": {"f:renewTime": 1}}})");
    return shapes;
  }();
  return kShapes.at(static_cast<std::size_t>(kind));
}

Tree cutTo(const Tree& shape, Tree value) {
  if (!shape.is_object() || !value.is_structured()) return value;
  Tree kept = value.is_array() ? Tree::array() : Tree::object();
  if (value.is_array()) {
    for (Tree& item : value) kept.push_back(item.is_object() ? cutTo(shape, std::move(item)) : Tree());
    return kept;
  }
  for (const auto& [key, inner] : shape.items()) {
    if (value.contains(key)) kept[key] = cutTo(inner, std::move(value[key]));
  }
  return kept;
}

bool isReadAnnotation(ObjectKind kind, std::string_view key) {
  constexpr std::array kDomains{"gpumuster.dev",
                                "nfd.node.kubernetes.io",
                                "feature.node.kubernetes.io",
                                "volcano.sh",
                                "hami.io",
                                "hami.sh",
                                "4pd.io",
                                "nvidia.com"};
  if (kind == ObjectKind::Pod) return kube::isSharingKey(key);
  if (kind != ObjectKind::Node)
    return key == "storageclass.kubernetes.io/is-default-class" || key.starts_with("resource.kubernetes.io/");
  const std::string host = fmt::format(".{}", cut(key, "/").first);
  return std::ranges::any_of(kDomains, [&](const char* domain) { return host.ends_with(fmt::format(".{}", domain)); });
}

void keepOnly(Tree& metadata, const char* member, FunctionRef<bool(const std::string&)> isKept) {
  if (!metadata.contains(member) || !metadata[member].is_object()) return void(metadata.erase(member));
  std::erase_if(metadata[member].get_ref<Tree::object_t&>(), [&](const auto& entry) { return !isKept(entry.first); });
}

}  // namespace

std::string redact(ObjectKind kind, std::string_view object) {
  constexpr int kMaxDepth = 200;
  Tree parsed = Tree::parse(object, [](int depth, auto, auto&) { return depth < kMaxDepth; }, false);
  if (!parsed.is_object() || !parsed["metadata"].is_object()) return "";
  // The API server leaves these out of a list's items. A file may have an earlier version of DRA.
  const Tree version = parsed.contains("apiVersion") ? parsed["apiVersion"] : Tree(kube::infoOf(kind).apiVersion);
  Tree kept = cutTo(wholeShape(kind), std::move(parsed));
  kept.update({{"apiVersion", version}, {"kind", kube::infoOf(kind).name}});
  Tree& metadata = kept["metadata"];
  // Rules can write annotations of any name, and those are on record.
  const std::string ruleOutputs =
      metadata["annotations"].is_object() ? metadata["annotations"].value(labels::kOwnedAnnotation, Tree()).dump() : "";
  keepOnly(metadata, "annotations", [&](const std::string& key) {
    return isReadAnnotation(kind, key) || (contains(key, "/") && contains(ruleOutputs, key));
  });
  if (kind == ObjectKind::Pod)
    keepOnly(metadata, "labels",
             [](const std::string& key) { return key == "pod-template-hash" || kube::isSharingKey(key); });
  return kept.dump(-1, ' ', false, Tree::error_handler_t::replace);
}

}  // namespace gpumuster::sources
