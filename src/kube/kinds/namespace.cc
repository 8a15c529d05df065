#include "base/text.h"
#include "kube/kinds/kind.h"

namespace gpumuster::kube {
namespace {

using json::Value;

Namespace readNamespace(Value root) {
  const Metadata metadata = readObject(root, [](std::string_view, Value) {});
  return {metadata.name, metadata.labels};
}

}  // namespace

Kind namespaceKind() {
  return {
      .id = kindOf<Namespace>(),
      .apiVersion = "v1",
      .name = "Namespace",
      .plural = "namespaces",
      .decode = [](const Encoded& object) { return Object::of(readNamespace(object.root)); },
      .snapshotFields = "{}",
  };
}

}  // namespace gpumuster::kube
