#include "base/text.h"
#include "kube/kinds/kind.h"

namespace gpumuster::kube {
namespace {

using json::Value;

constexpr std::string_view kWorkerAnnotation = "nfd.node.kubernetes.io/worker.version";

NodeFeature readNodeFeature(Value root) {
  Labels labels;
  Features features;
  const auto readSpec = [&](std::string_view key, Value value) {
    if (key == "labels") labels = readLabels(value);
    if (key == "features") features = readNodeFeatures(value);
  };
  const Metadata metadata = readObject(root, [&](std::string_view key, Value value) {
    if (key == "spec") value.fields(readSpec);
  });
  NodeFeature object{metadata.namespaceName, metadata.name, metadata.uid,
                     std::string(labelValue(metadata.labels, kNodeNameLabel))};
  object.fromWorker = metadata.annotations.contains(kWorkerAnnotation);
  object.labels = labels;
  object.features.reserve(features.size());
  for (const auto& [name, feature] : features) object.features.push_back(StoredFeature::of(name, feature));
  return object;
}

}  // namespace

Kind nodeFeatureKind() {
  return {.id = kindOf<NodeFeature>(),
          .apiVersion = kNfdApiVersion,
          .name = "NodeFeature",
          .plural = "nodefeatures",
          .isOptional = true,
          .isBulky = true,
          .decode = [](const Encoded& object) { return Object::of(readNodeFeature(object.root)); },
          .keepsAnnotation = [](std::string_view key) { return key == kWorkerAnnotation; },
          .nodeOf = [](const Object& object) { return &object.get<NodeFeature>().nodeName; },
          .isSame = isEqual<NodeFeature>};
}

}  // namespace gpumuster::kube
