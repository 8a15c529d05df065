#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/kinds/kind.h"

namespace gpumuster::kube {
namespace {

using json::Value;

bool hasAnothersCordon(std::string_view node) {
  bool found = false;
  const auto readEntry = [&](Value entry) {
    std::string manager;
    bool cordons = false;
    entry.fields([&](std::string_view key, Value value) {
      if (key == "manager") manager = value.text();
      if (key == "fieldsV1") visitAt(value, {"f:spec", "f:unschedulable"}, [&](Value) { cordons = true; });
    });
    found = found || (cordons && manager != kControllerManager);
  };
  const auto read = json::read(node, [&](Value root) {
    visitAt(root, {"metadata", "managedFields"}, [&](Value entries) { entries.items(readEntry); });
  });
  return found || !read;
}

Node readNode(const Encoded& object) {
  Node node;
  const auto readIdentity = [&](Value value) {
    Metadata metadata = readMetadata(value);
    node.name = metadata.name;
    node.created = metadata.created;
    node.uid = metadata.uid;
    node.resourceVersion = metadata.resourceVersion;
    node.labels = metadata.labels;
    node.annotations = metadata.annotations;
  };
  const auto readSpec = [&](std::string_view key, Value value) {
    if (key == "unschedulable") node.cordoned = value.boolean();
    if (key == "taints") value.items([&](Value taint) { node.taints.push_back(readTaint(taint)); });
  };
  const auto readNodeCondition = [&](Value condition) {
    Labels fields = readLabels(condition);
    if (fields["type"] == "Ready") node.ready = lowerCase(fields["status"]) == "true";
    if (fields["type"] == kHealthCondition) node.health = {fields["status"], fields["reason"], fields["message"]};
  };
  const auto readStatus = [&](std::string_view key, Value value) {
    if (key == "capacity") node.capacity = readResources(value);
    if (key == "allocatable") node.allocatable = readResources(value);
    if (key == "conditions") value.items(readNodeCondition);
  };
  object.root.fields([&](std::string_view key, Value value) {
    if (key == "metadata") readIdentity(value);
    if (key == "spec") value.fields(readSpec);
    if (key == "status") value.fields(readStatus);
  });
  node.isCordonShared = node.cordoned && node.annotations.contains(kRepairAnnotation) && hasAnothersCordon(object.text);
  // As the API server would default it, for a hand-written file.
  if (node.allocatable == Resources()) node.allocatable = node.capacity;
  node.capacity.pool();
  node.allocatable.pool();
  return node;
}

bool isReadAnnotation(std::string_view key) {
  constexpr std::array kDomains{"gpumuster.dev", "nfd.node.kubernetes.io", "feature.node.kubernetes.io", "nvidia.com",
                                "weave.works"};
  return std::ranges::any_of(kDomains, [&](const char* domain) { return isInDomain(key, domain); });
}

}  // namespace

Kind nodeKind() {
  return {.id = kindOf<Node>(),
          .apiVersion = "v1",
          .name = "Node",
          .plural = "nodes",
          .use = Use::Fleet,
          .isBulky = true,
          .decode = [](const Encoded& object) { return Object::of(readNode(object)); },
          .snapshotFields = R"({"spec": {"unschedulable": 1, "taints": 1},
                 "status": {"capacity": 1, "allocatable": 1, "conditions": {"type": 1, "status": 1, "reason": 1}}})",
          .keepsAnnotation = isReadAnnotation,
          .nodeOf = [](const Object& object) { return &object.get<Node>().name; },
          .isSame = isEqual<Node>};
}

}  // namespace gpumuster::kube
