#include "kube/decode_features.h"

#include <span>

#include "kube/metadata.h"

namespace gpumuster::kube {
namespace {

using json::Value;

// Visits the value at the end of a path of members, if there is one.
void at(Value root, std::span<const std::string_view> path, FunctionRef<void(Value)> visit) {
  if (path.empty()) return visit(root);
  root.field(path.front(), [&](Value next) { at(next, path.subspan(1), visit); });
}

void at(Value root, std::initializer_list<std::string_view> path, FunctionRef<void(Value)> visit) {
  at(root, std::span(path.begin(), path.size()), visit);
}

// Reads an object's metadata, and gives its other members to `visit`.
Metadata readObject(Value root, FunctionRef<void(std::string_view, Value)> visit) {
  Metadata metadata;
  root.fields([&](std::string_view key, Value value) {
    if (key != "metadata") return visit(key, value);
    metadata = readMetadata(value);
  });
  return metadata;
}

}  // namespace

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
  object.fromWorker = metadata.annotations.contains("nfd.node.kubernetes.io/worker.version");
  object.labels = labels;
  object.features.reserve(features.size());
  for (const auto& [name, feature] : features) object.features.push_back(StoredFeature::of(name, feature));
  return object;
}

RuleObject readRuleObject(Value root) {
  std::string spec = "{}";
  const Metadata metadata = readObject(root, [&](std::string_view key, Value value) {
    if (key == "spec") spec = value.rawObject();
  });
  return {metadata.name, metadata.uid, intern(std::move(spec))};
}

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

Namespace readNamespace(Value root) {
  const Metadata metadata = readObject(root, [](std::string_view, Value) {});
  return {metadata.name, metadata.labels};
}

ClusterPolicy readClusterPolicy(Value root) {
  ClusterPolicy policy;
  const auto readConfig = [&](std::string_view key, Value value) {
    if (key == "name") policy.configMap = value.text();
    if (key == "default") policy.defaultConfig = value.text();
  };
  const auto readSpec = [&](std::string_view key, Value value) {
    if (key == "mig") value.field("strategy", [&](Value strategy) { policy.migStrategy = strategy.text(); });
    if (key == "devicePlugin") value.field("config", [&](Value config) { config.fields(readConfig); });
  };
  policy.name = readObject(root, [&](std::string_view key, Value value) {
                  if (key == "spec") value.fields(readSpec);
                  if (key == "status")
                    value.field("namespace", [&](Value name) { policy.operatorNamespace = name.text(); });
                }).name;
  return policy;
}

ConfigMap readConfigMap(Value root) {
  Labels data;
  const Metadata metadata = readObject(root, [&](std::string_view key, Value value) {
    if (key == "data") data = readLabels(value);
  });
  return {metadata.namespaceName, metadata.name, std::move(data)};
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
    at(value, {"nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"},
       [&](Value terms) { terms.items(readTerm); });
  };
  const Metadata metadata = readObject(root, [&](std::string_view key, Value value) {
    if (key == "spec") at(value, {"template", "spec"}, [&](Value spec) { spec.fields(readPodSpec); });
  });
  return {metadata.namespaceName, metadata.name, std::move(keys)};
}

}  // namespace gpumuster::kube
