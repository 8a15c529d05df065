#include "kube/kinds/config_map.h"

namespace gpumuster::kube {

ConfigMap readConfigMap(json::Value root) {
  Labels data;
  const Metadata metadata = readObject(root, [&](std::string_view key, json::Value value) {
    if (key == "data") data = readLabels(value);
  });
  return {metadata.namespaceName, metadata.name, std::move(data)};
}

Kind configMapKind() {
  return {
      .id = kindOf<ConfigMap>(),
      .apiVersion = "v1",
      .name = "ConfigMap",
      .plural = "configmaps",
      .decode = [](const Encoded& object) { return Object::of(readConfigMap(object.root)); },
      .snapshotFields = R"({"data": 1})",
  };
}

}  // namespace gpumuster::kube
