#include "labels/node_feature_merge.h"

#include <algorithm>

#include "base/text.h"
#include "nfd/config.h"

namespace gpumuster::labels {
namespace {

struct FeaturePart {
  const NodeFeature* object;
  const StoredFeature* feature;
};

// By feature, in the order of merging.
using FeatureParts = std::map<std::string, std::vector<FeaturePart>>;

// Rules take the built-in sources for the truth about the machine, so only its report may speak for those. A worker's
// object stands in where there is no report.
void gatherParts(const NodeFeature& object, NodeFeatures& features, FeatureParts& parts) {
  static const Names kBuiltIn = nfd::realSources();
  std::vector<std::string> refused;
  for (const StoredFeature& feature : object.features) {
    const std::string source = lowerCase(cut(feature.name, ".").first);
    const bool isReported = features.section != nullptr && features.section->find(feature.name) != nullptr;
    const bool isOfMachine = kBuiltIn.contains(source) && (source != "local" || isReported);
    if (source == "rule" || (isOfMachine && !object.fromWorker)) {
      refused.push_back(printable(feature.name, 100));
    } else {
      parts[feature.name].push_back({&object, &feature});
    }
  }
  if (refused.empty()) return;
  features.problems.push_back(
      {Problem::Kind::OutputRefused,
       fmt::format("NodeFeature {}: only the node itself may give {}; choose a name of your own",
                   objectKey(object.namespaceName, object.name), nameSome(refused)),
       {{kindOf<NodeFeature>(), object.namespaceName, object.name, object.uid}}});
}

// Within one namespace, and among the trusted ones, the last wins, as in NFD.
void mergeAcrossNamespaces(const std::string& name, const std::vector<FeaturePart>& parts, NodeFeatures& features) {
  Feature merged;
  Labels trusted;
  std::map<std::string, Labels> byNamespace;
  for (const auto& [object, stored] : parts) {
    auto part = stored->unpack();
    if (!part) {
      // The view reports the damage.
      features.merged.add(*stored);
      continue;
    }
    overlay(features.trusted.contains(object->namespaceName) ? trusted : byNamespace[object->namespaceName],
            part->attributes.value_or(Labels()));
    merged.merge(std::move(*part));
  }
  Labels agreed = trusted;
  Names disputed;
  for (const auto& [namespaceName, attributes] : byNamespace) {
    for (const auto& [key, value] : attributes) {
      if (agreed.try_emplace(key, value).first->second != value) disputed.insert(key);
    }
  }
  for (const auto& [namespaceName, attributes] : byNamespace) {
    const auto first = std::ranges::find_if(attributes, [&](const auto& one) { return disputed.contains(one.first); });
    if (first == attributes.end() || (trusted.contains(first->first) && trusted[first->first] == first->second))
      continue;
    features.problems.push_back(
        {Problem::Kind::OutputRefused,
         fmt::format(
             "the NodeFeatures of the namespace {}: the attribute {} of {} is left out: another namespace gives "
             "it another value",
             namespaceName, printable(first->first, 100), printable(name, 100))});
  }
  for (const std::string& key : disputed) {
    if (trusted.contains(key)) continue;
    agreed.erase(key);
    features.merged.markUnread(name);
  }
  if (merged.attributes) merged.attributes = std::move(agreed);
  features.merged.add(StoredFeature::of(name, merged));
}

}  // namespace

void mergeNodeFeatures(NodeFeatures& features) {
  FeatureParts all;
  for (const auto& object : features.objects) gatherParts(*object, features, all);
  for (const auto& [name, parts] : all) {
    const std::string& first = parts.front().object->namespaceName;
    if (std::ranges::any_of(parts, [&](const FeaturePart& one) { return one.object->namespaceName != first; })) {
      mergeAcrossNamespaces(name, parts, features);
    } else {
      for (const FeaturePart& part : parts) features.merged.add(*part.feature);
    }
  }
}

}  // namespace gpumuster::labels
