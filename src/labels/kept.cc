#include "labels/kept.h"

#include <algorithm>

#include "base/text.h"
#include "labels/dependants.h"
#include "labels/hardware_facts.h"

namespace gpumuster::labels {
namespace {

// A rule that ran and gave no such label has found the node to have changed, unless it was not shown what it asks for.
bool isRefutedByRule(const std::string& origin, const NodeFeatures& features, const Wanted& wanted) {
  const auto asked = wanted.featuresByRefutingRule.find(origin);
  if (asked == wanted.featuresByRefutingRule.end()) return false;
  const auto isUnselected = [&](const std::string& feature) {
    return std::ranges::any_of(features.unselected, [&](const auto& object) {
      return std::ranges::any_of(
          object->features, [&](const StoredFeature& one) { return one.name == feature || feature == "rule.matched"; });
    });
  };
  if (std::ranges::any_of(asked->second, isUnselected)) return false;
  return features.worker == nullptr || std::ranges::all_of(asked->second, [&](const std::string& feature) {
           const nfd::WorkerConfig& config = features.worker->config;
           const auto source = cut(feature, ".").first;
           return !nfd::realSources().contains(source) ||
                  (config.featureSources.contains(source) &&
                   (config.publishes(feature) || !origin.starts_with("nfd/rule/")));
         });
}

Fact factOf(const std::string& key, const std::string& origin, NodeFeatures& features, const Plan& plan) {
  if (const auto builtIn = builtInFact(key, features); builtIn && builtIn->truth != Truth::Unknown) return *builtIn;
  if (isGpuNodeMark(key)) return {hasNvidiaCard(plan.report) == Truth::False ? Truth::False : Truth::Unknown};
  if (plan.wanted.filteredOut.contains(key)) return {};
  if (origin.starts_with("nfd/object/") || isRefutedByRule(origin, features, plan.wanted)) return {Truth::False};
  if (origin != "nfd/source/local.label" || features.worker == nullptr) return {};
  const nfd::WorkerConfig& config = features.worker->config;
  return {config.featureSources.contains("local") && config.labelSources.contains("local") ? Truth::False
                                                                                           : Truth::Unknown};
}

}  // namespace

void keepNeededLabels(const Node& node, const LabelInputs& inputs, const Settings& settings, NodeFeatures& features,
                      Plan& plan) {
  constexpr std::string_view kFamily = "nfd/";
  Wanted& wanted = plan.wanted;
  for (const auto& [key, owner] : plan.owned[Field::Label]) {
    if (!owner.starts_with(kFamily) || wanted.find(Field::Label, key) != nullptr || !node.labels.contains(key))
      continue;
    const bool wasKept = owner.starts_with(kKeptOrigin);
    const std::string path = owner.substr(wasKept ? kKeptOrigin.size() : kFamily.size());
    const std::string origin = std::string(kFamily) + path;
    const bool isUnsure = wanted.whyUnsure(origin) != nullptr;
    if (isUnsure && !wasKept) continue;

    std::string need = dependantOf(key, node, inputs.daemonSets);
    if (need.empty() && settings.daemonSetsAreUnknown)
      need = "the DaemonSets, which may select on it, cannot be listed";
    if (need.empty()) continue;
    const Fact fact = isUnsure ? Fact() : factOf(key, origin, features, plan);
    if (fact.truth == Truth::False) continue;
    const std::string value = fact.truth == Truth::True ? fact.value : std::string(labelValue(node.labels, key));
    const std::string reason = fmt::format("the configuration no longer gives it, but {}", need);
    wanted.add(Field::Label, key, {value, std::string(kKeptOrigin) + path, reason});
    wanted.problems.push_back(
        {Problem::Kind::Kept,
         fmt::format("the label {} is kept: {}. Give it again, or release it with 'gpumuster prune --kept --force'",
                     key, reason)});
  }
}

}  // namespace gpumuster::labels
