#include "base/text.h"
#include "kube/kinds/kind.h"

namespace gpumuster::kube {
namespace {

using json::Value;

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
  return {metadata.namespaceName, metadata.name, std::move(keys)};
}

}  // namespace

Kind daemonSetKind() {
  return {.id = kindOf<DaemonSet>(),
          .apiVersion = "apps/v1",
          .name = "DaemonSet",
          .plural = "daemonsets",
          .decode = [](const Encoded& object) { return Object::of(readDaemonSet(object.root)); },
          .snapshotFields = R"({"spec": {"template": {"spec": {"nodeSelector": 1, "affinity": 1}}}})",
          .isSame = isEqual<DaemonSet>};
}

}  // namespace gpumuster::kube
