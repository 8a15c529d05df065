#include "labels/nfd_inputs.h"

#include <algorithm>

#include "base/text.h"
#include "labels/node_feature_merge.h"
#include "nfd/built_in.h"

namespace gpumuster::labels {
namespace {

Result<nfd::Worker> compileWorker(const std::string& name, std::string_view compressed) {
  const std::string text = TRY(expandText(compressed));
  const nfd::ConfigFile file = TRY(nfd::ConfigFile::parse(text));
  return nfd::Worker::compile(name, file.worker.value_or(nfd::WorkerConfig()));
}

Result<std::vector<nfd::Rule>> parseRuleFile(std::string_view compressed) {
  const std::string text = TRY(expandText(compressed));
  const yaml::Node list = TRY(yaml::parse(text));
  return nfd::parseRules(list);
}

void addReported(NodeFeatures& features, const std::string& nodeName) {
  const nfd::WorkerConfig& config = features.worker->config;
  const auto viewsOf = [&](std::string_view name) {
    std::vector<nfd::FeatureView*> views;
    if (config.featureSources.contains(cut(name, ".").first)) views.push_back(&features.own);
    if (!views.empty() && config.publishes(name)) views.push_back(&features.merged);
    return views;
  };
  std::vector<StoredFeature> all = features.section->items;
  all.push_back(nfd::nodeNameFeature(nodeName));
  if (config.featureSources.contains("fake")) std::ranges::move(nfd::fakeFeatures(), std::back_inserter(all));
  for (const StoredFeature& feature : all) {
    for (auto* view : viewsOf(feature.name)) view->add(feature);
  }
  for (const auto& name : features.section->unread) {
    for (auto* view : viewsOf(name)) view->markUnread(name);
  }
}

}  // namespace

NodeFeatures NfdInputs::featuresOf(const NodeState& state, const LabelInputs& inputs, const Settings& settings) {
  NodeFeatures features{.own = nfd::FeatureView(unpacker_), .merged = nfd::FeatureView(unpacker_)};
  if (const NodeReport* report = state.report(); report != nullptr && report->features) {
    features.worker = &settings.nfd->worker;
    if (const auto& file = report->features->workerConfig) {
      const auto& worker =
          workers_.of(file->gzip, [&](const std::string& text) { return compileWorker(file->name, text); });
      features.worker = worker ? &*worker : nullptr;
      if (!worker) features.failure = worker.error().in(file->name).message;
    }
    if (features.worker != nullptr && features.worker->config.noPublish) features.worker = nullptr;
    if (features.worker != nullptr) features.section = &*report->features;
  }
  if (features.section != nullptr) {
    addReported(features, state.node->name);
  } else {
    features.merged.markMachineUnknown();
  }

  for (const bool atHome : {true, false}) {
    for (const auto& object : state.features) {
      // Beside the report, a worker's object would count every device twice.
      const bool redundant = object->fromWorker && features.section != nullptr;
      if (redundant || atHome != (object->namespaceName == settings.homeNamespace)) continue;
      const bool isSelected = isSelectedNamespace(object->namespaceName, inputs, settings.nfd->master);
      (isSelected ? features.objects : features.unselected).push_back(object);
      if (isTrustedNamespace(object->namespaceName, inputs, settings)) features.trusted.insert(object->namespaceName);
    }
  }
  mergeNodeFeatures(features);
  return features;
}

const Result<std::vector<nfd::Rule>>& NfdInputs::rulesIn(const SharedText& spec) {
  return rules_.of(spec, nfd::parseRuleSpec);
}

const Result<std::vector<nfd::Rule>>& NfdInputs::rulesIn(const Document& file) {
  return rules_.of(file.gzip, parseRuleFile);
}

bool isSelectedNamespace(const std::string& name, const LabelInputs& inputs, const nfd::MasterConfig& master) {
  if (!master.namespaceSelector) return true;
  const auto found = std::ranges::lower_bound(inputs.namespaces, name, {},
                                              [](const auto& one) -> const std::string& { return one->name; });
  return found != inputs.namespaces.end() && (*found)->name == name &&
         master.namespaceSelector->matches((*found)->labels);
}

bool isTrustedNamespace(const std::string& name, const LabelInputs& inputs, const Settings& settings) {
  if (settings.nfd->master.namespaceSelector) return isSelectedNamespace(name, inputs, settings.nfd->master);
  return name == settings.homeNamespace ||
         std::ranges::any_of(inputs.policies, [&](const auto& one) { return one->operatorNamespace == name; });
}

}  // namespace gpumuster::labels
