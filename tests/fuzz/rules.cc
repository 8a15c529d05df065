#include "akash/labels.h"
#include "base/yaml.h"
#include "inputs.h"
#include "invariants.h"
#include "labels/gpu_sharing.h"
#include "labels/records.h"
#include "nfd/engine.h"
#include "sources/rule_files.h"

namespace gpumuster::fuzz {
namespace {

const NodeState& sampleNode() { return *sampleContext().fleet->nodes.front(); }

void checkRuleObject(std::string_view text) {
  const SharedText spec = intern(std::string(text));
  const LabelInputs inputs{.rules = {std::make_shared<const RuleObject>(RuleObject{"rules", "", spec})}};
  akash::LabelSettings settings = allFamilies();
  settings.families = {.nfd = true};
  requireLabels(sampleNode(), inputs, settings);
}

// What `rules test` reads: one file as both the rules and the features.
void checkRuleFile(std::string_view text) {
  const std::string path = writeScratch("rules.yaml", text);
  nfd::FeatureView features;
  succeeded(sources::readFeatureFile(path, features));
  const auto lists = sources::readRuleFiles(path);
  if (!succeeded(lists)) return;
  nfd::Engine engine(features);
  for (const sources::RuleList& list : *lists) {
    if (!succeeded(list.rules)) continue;
    for (const nfd::Rule& rule : *list.rules) {
      const nfd::RuleResult verdict = engine.run(rule);
      require(!rule.fault || verdict.kind == nfd::RuleResult::Kind::Failed, "a faulty rule fails");
      require(verdict.kind != nfd::RuleResult::Kind::Failed || !verdict.reason.empty(), "a failure has a reason");
    }
  }
}

void checkNfdConfig(std::string_view text) {
  const auto file = nfd::ConfigFile::parse(text);
  const auto combined = succeeded(file) ? nfd::Settings::combine({{"file", *file}}) : file.error();
  if (!succeeded(combined)) return;
  akash::LabelSettings settings = allFamilies();
  settings.nfd = std::make_shared<const nfd::Settings>(*combined);
  requireLabels(sampleNode(), *sampleContext().fleet->labelInputs, settings);
}

void checkPluginConfig(std::string_view text) {
  const LabelInputs inputs{
      .configMaps = {std::make_shared<const ConfigMap>(ConfigMap{"gpu", "plugin", {{"default", std::string(text)}}})}};
  akash::LabelSettings settings = allFamilies();
  settings.families = {.gfd = true};
  settings.pluginConfigMap = {"gpu", "plugin"};
  if (const auto sharing = labels::sharingOf(*sampleNode().node, inputs, settings); succeeded(sharing))
    require(std::ranges::all_of(sharing->replicas, [](auto& one) { return one.second >= 2; }), "sharing takes two");
  requireLabels(sampleNode(), inputs, settings);
}

// gpumuster's record, and on the next line each of NFD's lists.
void checkRecords(std::string_view text) {
  Node node = *sampleNode().node;
  Labels annotations = node.annotations.copy();
  annotations[std::string(labels::kOwnedAnnotation)] = cut(text, "\n").first;
  // The API server holds only UTF-8.
  for (const labels::Field field : labels::kFields)
    annotations[labels::nfdListName(field, "")] = printable(cut(text, "\n").second);
  node.annotations = annotations;
  const labels::Owned owned = labels::readOwned(node);
  for (const labels::Field field : labels::kFields) {
    if (field == labels::Field::Label) continue;
    for (const auto& key : labels::readNfdList(node, field, ""))
      require(!labels::isReservedKey(key), "NFD's lists cannot claim what is Kubernetes' own");
    for (const auto& [key, origin] : owned[field])
      require(!labels::isReservedKey(key), "no record can claim what is Kubernetes' own");
  }
  NodeState state = sampleNode();
  state.node = std::make_shared<const Node>(std::move(node));
  requireLabels(state, {}, allFamilies());
}

}  // namespace

void rules(std::string_view bytes) {
  dispatch(bytes, {{"spec", checkRuleObject},
                   {"file", checkRuleFile},
                   {"nfd", checkNfdConfig},
                   {"plugin", checkPluginConfig},
                   {"owned", checkRecords}});
}

}  // namespace gpumuster::fuzz
