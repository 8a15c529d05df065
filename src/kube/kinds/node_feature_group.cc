#include "base/text.h"
#include "kube/kinds/kind.h"

namespace gpumuster::kube {
namespace {

using json::Value;

FeatureGroup readFeatureGroup(Value root) {
  std::string spec = "{}";
  Names nodes;
  const auto readNode = [&](Value node) { node.field("name", [&](Value name) { nodes.insert(name.text()); }); };
  const Metadata metadata = readObject(root, [&](std::string_view key, Value value) {
    if (key == "spec") spec = value.rawObject();
    if (key == "status") value.field("nodes", [&](Value list) { list.items(readNode); });
  });
  return {metadata.namespaceName,   metadata.name,           metadata.uid,
          metadata.resourceVersion, intern(std::move(spec)), std::move(nodes)};
}

}  // namespace

Kind nodeFeatureGroupKind() {
  return {
      .id = kindOf<FeatureGroup>(),
      .apiVersion = kNfdApiVersion,
      .name = "NodeFeatureGroup",
      .plural = "nodefeaturegroups",
      .isOptional = true,
      .decode = [](const Encoded& object) { return Object::of(readFeatureGroup(object.root)); },
      .snapshotFields = R"({"spec": 1, "status": 1})",
  };
}

}  // namespace gpumuster::kube
