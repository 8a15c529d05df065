#include "labels/explanation.h"

#include <algorithm>

#include "base/text.h"

namespace gpumuster::labels {
namespace {

// What names the key exactly says more than what merely could give it.
std::vector<std::string> missesOf(const Wanted& wanted, const std::string& key) {
  std::vector<std::string> reasons;
  for (const bool byPrefix : {false, true}) {
    for (const Miss& miss : wanted.misses) {
      const bool concerns = miss.isPrefix == byPrefix && (byPrefix ? key.starts_with(miss.key) : key == miss.key);
      if (concerns && !isAmong(reasons, miss.reason)) reasons.push_back(miss.reason);
    }
    if (!reasons.empty()) break;
  }
  return reasons;
}

Explanation explain(const Plan& plan, const Node& node, Field field, const std::string& key, const Names& inherited) {
  Explanation result{field, key, valueOn(node, field, key)};
  result.origin = labelValue(plan.owned[field], key);
  const auto change =
      std::ranges::find_if(plan.changes, [&](const Change& one) { return one.field == field && one.key == key; });
  const auto conclude = [&](const char* state, std::string reason) {
    result.state = state;
    if (!reason.empty()) result.reasons.insert(result.reasons.begin(), std::move(reason));
    return result;
  };
  if (const Item* item = plan.wanted.find(field, key)) {
    result.computed = item->value;
    result.origin = item->origin;
    if (change != plan.changes.end()) return conclude("pending", item->reason);
    if (item->origin.starts_with(kKeptOrigin)) return conclude("kept", item->reason);
    if (result.value == item->value || field == Field::Resource) return conclude("current", item->reason);
    return conclude("kept", fmt::format("gpumuster would give '{}' ({}), but does not overwrite this one", item->value,
                                        item->reason));
  }

  if (field == Field::Label) result.reasons = missesOf(plan.wanted, key);
  if (change != plan.changes.end())
    return conclude("untrue", isAmong(result.reasons, change->reason) ? "" : change->reason);
  if (!result.value)
    return conclude("absent",
                    result.reasons.empty() ? "no enabled family, rule or feature file gives such a label" : "");
  if (const std::string* doubt = result.origin.empty() ? nullptr : plan.wanted.whyUnsure(result.origin)) {
    return conclude("kept", isAmong(result.reasons, *doubt) ? "" : *doubt);
  }
  if (const std::string doubt = whyUndecided(plan, key); inherited.contains(key) && !doubt.empty())
    return conclude("kept", "NFD wrote it, and " + doubt);
  if (inherited.contains(key))
    return conclude("inherited", "NFD wrote it, and nothing gives it now; 'gpumuster prune --inherited' releases it");
  return conclude("foreign", "another writer's");
}

}  // namespace

std::vector<Explanation> explainAll(const Plan& plan, const Node& node) {
  std::vector<Explanation> all;
  const auto inherited = inheritedEntries(plan, node);
  for (const Field field : kFields) {
    Names keys = inherited[field];
    for (const auto& [key, item] : plan.wanted[field]) keys.insert(key);
    for (const auto& [key, other] : field == Field::Label ? node.labels.copy() : plan.owned[field]) keys.insert(key);
    for (const auto& key : keys) all.push_back(explain(plan, node, field, key, inherited[field]));
  }
  return all;
}

Explanation explainLabel(const Plan& plan, const Node& node, const std::string& key) {
  const bool asGiven = node.labels.contains(key) || key == "akash.network";
  return explain(plan, node, Field::Label, asGiven ? key : withFeaturePrefix(key),
                 inheritedEntries(plan, node)[Field::Label]);
}

}  // namespace gpumuster::labels
