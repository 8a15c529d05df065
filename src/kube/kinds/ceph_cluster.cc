#include "base/text.h"
#include "kube/kinds/kind.h"

namespace gpumuster::kube {
namespace {

using json::Value;

CephCluster readCephCluster(Value root) {
  Metadata metadata;
  std::string state;
  root.fields([&](std::string_view key, Value value) {
    if (key == "metadata") metadata = readMetadata(value);
    if (key == "status") value.field("state", [&](Value text) { state = text.text(); });
  });
  return {metadata.namespaceName, metadata.name, state};
}

}  // namespace

Kind cephClusterKind() {
  return {
      .id = kindOf<CephCluster>(),
      .apiVersion = "ceph.rook.io/v1",
      .name = "CephCluster",
      .plural = "cephclusters",
      .isOptional = true,
      .decode = [](const Encoded& object) { return Object::of(readCephCluster(object.root)); },
      .snapshotFields = R"({"status": {"state": 1}})",
  };
}

}  // namespace gpumuster::kube
