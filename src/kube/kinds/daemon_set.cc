#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "kube/kinds/kind.h"
#include "model/scheduling.h"

namespace gpumuster::kube {
namespace {

using json::Value;

// The lock is one holder, or has a list of them.
Names holdersOfKuredLock(std::string_view lock) {
  Names nodes;
  const auto readHolder = [&](Value holder) { holder.field("nodeID", [&](Value id) { nodes.insert(id.text()); }); };
  if (lock.empty() || !json::read(lock, readHolder)) return nodes;
  std::ignore =
      json::read(lock, [&](Value root) { root.field("locks", [&](Value locks) { locks.items(readHolder); }); });
  return nodes;
}

DaemonSet readDaemonSet(Value root) {
  Names keys;
  const auto readExpression = [&](Value expression) {
    expression.field("key", [&](Value key) { keys.insert(key.text()); });
  };
  const auto readTerm = [&](Value term) {
    term.field("matchExpressions", [&](Value list) { list.items(readExpression); });
  };
  const auto readPodSpec = [&](std::string_view key, Value value) {
    if (key == "nodeSelector") value.fields([&](std::string_view label, Value) { keys.emplace(label); });
    if (key != "affinity") return;
    visitAt(value, {"nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"},
            [&](Value terms) { terms.items(readTerm); });
  };
  const Metadata metadata = readObject(root, [&](std::string_view key, Value value) {
    if (key == "spec") visitAt(value, {"template", "spec"}, [&](Value spec) { spec.fields(readPodSpec); });
  });
  return {.namespaceName = metadata.namespaceName,
          .name = metadata.name,
          .selectedKeys = std::move(keys),
          .rebootingNodes = holdersOfKuredLock(labelValue(metadata.annotations, "weave.works/kured-node-lock"))};
}

bool asksForDevices(const yaml::Node& spec) {
  const auto isDevice = [](const yaml::Node& limit) { return isExtendedResource(limit.key) && limit.text != "0"; };
  const auto asks = [&](const yaml::Node& container) {
    return std::ranges::any_of(container["resources"]["limits"].children, isDevice);
  };
  return !spec["resourceClaims"].children.empty() || std::ranges::any_of(spec["containers"].children, asks) ||
         std::ranges::any_of(spec["initContainers"].children, asks);
}

// JSON is YAML, so the reader of workload files serves.
DaemonSet withPlacement(DaemonSet daemonSet, std::string_view object) {
  std::string text;
  bool isLeaving = false;
  const auto read = json::read(object, [&](Value root) {
    root.fields([&](std::string_view key, Value value) {
      if (key == "metadata") value.field("deletionTimestamp", [&](Value) { isLeaving = true; });
      if (key == "spec") visitAt(value, {"template", "spec"}, [&](Value spec) { text = spec.rawObject(); });
    });
  });
  const auto spec = yaml::parse(text);
  if (!read || !spec || isLeaving || !(*spec)["nodeName"].text.empty()) return daemonSet;
  if (auto placement = PodPlacement::ofPodSpec(*spec))
    daemonSet.placement = std::make_shared<const PodPlacement>(std::move(*placement));
  daemonSet.onHostNetwork = (*spec)["hostNetwork"].flag().value_or(false);
  daemonSet.wantsDevices = asksForDevices(*spec);
  return daemonSet;
}

bool isSameDaemonSet(const Object& first, const Object& second) {
  const auto gist = [](const DaemonSet& one) {
    return std::tuple(one.namespaceName, one.name, one.selectedKeys, one.placement ? one.placement->digest : "",
                      one.onHostNetwork, one.wantsDevices, one.rebootingNodes);
  };
  return gist(first.get<DaemonSet>()) == gist(second.get<DaemonSet>());
}

}  // namespace

Kind daemonSetKind() {
  return {.id = kindOf<DaemonSet>(),
          .apiVersion = "apps/v1",
          .name = "DaemonSet",
          .plural = "daemonsets",
          .decode =
              [](const Encoded& object) { return Object::of(withPlacement(readDaemonSet(object.root), object.text)); },
          .snapshotFields = R"({"spec": {"template": {"spec": {"nodeSelector": 1, "affinity": 1}}}})",
          .isSame = isSameDaemonSet};
}

}  // namespace gpumuster::kube
