#include "labels/labeller.h"

#include <algorithm>

#include "base/text.h"
#include "labels/amd.h"
#include "labels/gfd.h"
#include "labels/nfd.h"

namespace gpumuster::labels {

namespace {

// Later ones override earlier ones: other programs' objects, other families, the report, then rule objects by name.
std::pair<int, std::string_view> precedenceOf(std::string_view origin) {
  if (origin.starts_with("nfd/rule/")) return {2, cut(cut(origin, "nfd/rule/").second, "/").first};
  return {origin.starts_with("nfd/object/") ? -1 : origin.starts_with("nfd/") ? 1 : 0, ""};
}

// While what overrode an entry is undecided, the value that it overrode must not come back.
void holdOverrides(Plan& plan, const Node& node) {
  for (const Field field : kFields) {
    for (const auto& [key, owner] : plan.owned[field]) {
      const Item* item = plan.wanted.find(field, key);
      if (item == nullptr || item->origin == owner || !owner.starts_with("nfd/") ||
          plan.wanted.whyUnsure(owner) == nullptr)
        continue;
      if (valueOn(node, field, key) && precedenceOf(item->origin) <= precedenceOf(owner))
        plan.wanted.withdraw(field, key);
    }
  }
}

}  // namespace

Plan Labeller::plan(const NodeState& state, const LabelInputs& inputs, const Settings& settings) {
  Plan plan{.owned = readOwned(*state.node), .report = state.report()};
  Families families = settings.families;
  families.nfd = families.nfd && !settings.nfd->master.noPublish;
  if (families.nfd) plan.nfdInstance = settings.nfdInstance;

  // Later families override earlier ones, so that a rule can correct any label.
  if (families.akash) settings.planAkash(state, inputs, plan);
  if (families.amd) wantAmdLabels(state.report(), plan.wanted);
  if (families.gfd) wantGfdLabels(state, inputs, settings, plan);
  if (families.nfd) wantNfdOutput(state, inputs, settings, texts_, plan);

  if (settings.nfdIsWaiting) plan.wanted.markUnsure("nfd/", "its objects are not known just now");
  holdOverrides(plan, *state.node);

  // That covers the origins of a later version's families too.
  for (const Field field : kFields) {
    for (const auto& [key, origin] : plan.owned[field]) {
      if (!families.include(origin)) plan.wanted.markUnsure(origin, "its family is not enabled");
    }
  }
  addChanges(plan, *state.node);
  auto& problems = plan.wanted.problems;
  std::sort(problems.begin(), problems.end());
  problems.erase(std::unique(problems.begin(), problems.end()), problems.end());
  return plan;
}

std::vector<std::optional<bool>> Labeller::memberships(const NodeState& state, const LabelInputs& inputs,
                                                       const Settings& settings, std::vector<Problem>& problems) {
  NodeFeatures features = texts_.featuresOf(state, inputs, settings);
  std::vector<std::optional<bool>> verdicts;
  for (const auto& group : inputs.groups) {
    if (!isSelectedNamespace(group->namespaceName, inputs, settings.nfd->master)) {
      verdicts.emplace_back();
      continue;
    }
    std::vector<std::string> errors;
    verdicts.push_back(belongsTo(texts_.rulesIn(group->spec), features.merged,
                                 "NodeFeatureGroup " + objectKey(group->namespaceName, group->name), errors));
    for (const auto& error : errors)
      problems.push_back({Problem::Kind::RuleFailed,
                          error,
                          {{kindOf<FeatureGroup>(), group->namespaceName, group->name, group->uid}}});
  }
  return verdicts;
}

Result<WorkerOutput> Labeller::workerOutput(const NodeState& state, const Settings& settings) {
  NodeFeatures features = texts_.featuresOf(state, {}, settings);
  if (features.section == nullptr)
    return invalid("{}",
                   features.failure.empty() ? "core.noPublish is set, so there is no NodeFeature" : features.failure);
  WorkerOutput output;
  for (const auto& name : features.merged.names()) {
    if (const Feature* feature = features.merged.find(name)) output.features.emplace(name, *feature);
  }
  Wanted unused;
  for (const Offer& offer : workerLabels(features, texts_, false, unused)) {
    if (!labelSyntaxError(offer.key, offer.value)) output.labels[offer.key] = offer.value;
  }
  return output;
}

std::optional<bool> belongsTo(const Result<std::vector<nfd::Rule>>& rules, nfd::FeatureView& features,
                              const std::string& title, std::vector<std::string>& errors) {
  if (!rules) {
    errors.push_back(rules.error().in(title).message);
    return std::nullopt;
  }
  nfd::Engine engine(features);
  bool matched = false;
  bool undecided = false;
  for (const nfd::Rule& rule : *rules) {
    const nfd::RuleResult verdict = engine.run(rule);
    matched = matched || verdict.kind == nfd::RuleResult::Kind::Matched;
    undecided = undecided || verdict.isUndecided();
    if (verdict.kind == nfd::RuleResult::Kind::Failed)
      errors.push_back(fmt::format("{}: rule '{}': {}", title, rule.name, verdict.reason));
  }
  return matched || !undecided ? std::optional(matched) : std::nullopt;
}

}  // namespace gpumuster::labels
