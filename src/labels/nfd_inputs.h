#pragma once

#include <string>
#include <vector>

#include "base/memo.h"
#include "labels/settings.h"
#include "labels/wanted.h"
#include "nfd/feature_view.h"

namespace gpumuster::labels {

/// All that is known about one node in NFD's terms. It points into the state and settings that it was made from.
struct NodeFeatures {
  /// These two are null unless the node's report has features that can be used.
  const FeatureSection* section = nullptr;
  const nfd::Worker* worker = nullptr;
  /// The report's features, which the built-in labels and the worker's own rules see.
  nfd::FeatureView own;
  /// What NodeFeatureRules see: the published part of those, and other programs' features.
  nfd::FeatureView merged;
  /// The NodeFeatures that count, in the order of their merging.
  std::vector<Shared<NodeFeature>> objects;
  /// Those that the namespace selector leaves out.
  std::vector<Shared<NodeFeature>> unselected;
  /// The trusted ones among their namespaces.
  Names trusted;
  /// Why there is no section, if the report has one.
  std::string failure;
  /// What was left out of those objects.
  std::vector<Problem> problems;
};

/// Reads the texts that come with nodes and rules, once for each distinct text. Not thread-safe.
class NfdInputs {
 public:
  NodeFeatures featuresOf(const NodeState& state, const LabelInputs& inputs, const Settings& settings);
  /// Each result lasts as long as its argument.
  const Result<std::vector<nfd::Rule>>& rulesIn(const SharedText& spec);
  const Result<std::vector<nfd::Rule>>& rulesIn(const Document& file);

 private:
  std::shared_ptr<nfd::UnpackedFeatures> unpacker_ = std::make_shared<nfd::UnpackedFeatures>();
  Memo<Result<nfd::Worker>> workers_;
  Memo<Result<std::vector<nfd::Rule>>> rules_;
};

/// Whether restrictions.nodeFeatureNamespaceSelector lets objects of that namespace count.
bool isSelectedNamespace(const std::string& name, const LabelInputs& inputs, const nfd::MasterConfig& master);
/// Whether an administrator vouches for it: the selector admits it, or without one it is the controller's or the GPU
/// operator's.
bool isTrustedNamespace(const std::string& name, const LabelInputs& inputs, const Settings& settings);

}  // namespace gpumuster::labels
