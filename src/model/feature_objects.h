#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/features.h"
#include "model/label_set.h"

// The objects of Node Feature Discovery and NVIDIA's GPU operator that labels depend on.
namespace gpumuster {

constexpr std::string_view kNfdApiVersion = "nfd.k8s-sigs.io/v1alpha1";
/// Names the node of a NodeFeature.
constexpr std::string_view kNodeNameLabel = "nfd.node.kubernetes.io/node-name";

struct NodeFeature {
  std::string namespaceName;
  std::string name;
  std::string uid;
  std::string nodeName;
  /// An nfd-worker wrote it, so it describes the same machine as the node's report.
  bool fromWorker = false;
  LabelSet labels;
  std::vector<StoredFeature> features;
  bool operator==(const NodeFeature&) const = default;
};

/// A NodeFeatureRule.
struct RuleObject {
  std::string name;
  std::string uid;
  /// As JSON.
  SharedText spec;
};

/// A NodeFeatureGroup.
struct FeatureGroup {
  std::string namespaceName;
  std::string name;
  std::string uid;
  std::string resourceVersion;
  /// As JSON.
  SharedText spec;
  /// From its status.
  Names nodes;
};

struct ClusterPolicy {
  std::string name;
  /// Where the operator runs; empty until it has said so.
  std::string operatorNamespace;
  std::string migStrategy;
  /// The device plugin's ConfigMap, and the key in it for nodes that choose none.
  std::string configMap;
  std::string defaultConfig;
};

}  // namespace gpumuster
