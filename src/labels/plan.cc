#include "labels/plan.h"

#include <algorithm>

namespace gpumuster::labels {
namespace {

bool hasValue(const Node& node, Field field, const std::string& key, const std::string& value) {
  if (field == Field::Resource) return node.capacity.find(key) == Quantity::parse(value).value_or(Quantity());
  return valueOn(node, field, key) == value;
}

void applyTaint(std::vector<Taint>& taints, const Change& change) {
  const auto found = std::ranges::find(taints, change.key, &Taint::id);
  const std::size_t colon = change.key.find(':');
  if (found == taints.end()) {
    if (change.value) taints.push_back({change.key.substr(0, colon), *change.value, change.key.substr(colon + 1)});
  } else if (change.value) {
    found->value = *change.value;
  } else {
    taints.erase(found);
  }
}

// One field of a node as it will be once some changes are made.
class FieldAfter {
 public:
  FieldAfter(const Plan& plan, const Node& node, Field field, const std::vector<Change>& changes)
      : plan_(plan), node_(node), field_(field) {
    for (const Change& change : changes) {
      if (change.field == field) made_.emplace(change.key, change.value);
    }
  }

  [[nodiscard]] Labels owned() const {
    Labels origins = plan_.owned[field_];
    std::erase_if(origins, [&](const auto& entry) { return !stays(entry.first); });
    for (const auto& [key, item] : plan_.wanted[field_]) {
      const bool earned = item.claim == Ownership::Own || made_.contains(key) || origins.contains(key);
      if (!isSettled(key, item)) {
        if (item.claim == Ownership::Share && value(key)) origins.erase(key);
      } else if (earned && item.claim != Ownership::Borrow) {
        origins[key] = item.origin;
      }
    }
    return origins;
  }

  // What the nfd family gives, in its order, and then what was listed before and is still there.
  [[nodiscard]] std::string nfdList(const std::string& instance, const Labels& owned) const {
    std::map<std::size_t, std::string> given;
    for (const auto& [key, item] : plan_.wanted[field_]) {
      const bool tracked = owned.contains(key) || item.claim == Ownership::Borrow;
      if (item.origin.starts_with("nfd/") && tracked && isSettled(key, item)) given.emplace(item.order, key);
    }
    std::vector<std::pair<std::string, std::string>> entries;
    Names listed;
    const auto list = [&](const std::string& key) {
      if (stays(key) && listed.insert(key).second) entries.emplace_back(key, value(key).value_or(""));
    };
    for (const auto& [order, key] : given) list(key);
    for (const auto& key : readNfdList(node_, field_, instance)) list(key);
    return encodeNfdList(field_, entries);
  }

 private:
  [[nodiscard]] std::optional<std::string> value(const std::string& key) const {
    const auto found = made_.find(key);
    return found != made_.end() ? found->second : valueOn(node_, field_, key);
  }

  // An entry that is missing for now but wanted keeps its place in the records.
  [[nodiscard]] bool stays(const std::string& key) const {
    return value(key) || plan_.wanted.find(field_, key) != nullptr;
  }

  [[nodiscard]] bool isSettled(const std::string& key, const Item& item) const {
    return made_.contains(key) || hasValue(node_, field_, key, item.value);
  }

  const Plan& plan_;
  const Node& node_;
  Field field_;
  NodePatch::Entries made_;
};

}  // namespace

std::string Change::subject() const {
  return field == Field::Label ? key : fmt::format("{} {}", fieldName(field), key);
}

void addChanges(Plan& plan, const Node& node) {
  std::erase_if(plan.changes,
                [&](const Change& change) { return plan.wanted.find(change.field, change.key) != nullptr; });
  for (const Field field : kFields) {
    for (const auto& [key, item] : plan.wanted[field]) {
      const bool onlyIfAbsent = item.claim == Ownership::Provisional || item.claim == Ownership::Share;
      if (onlyIfAbsent ? valueOn(node, field, key).has_value() : hasValue(node, field, key, item.value)) continue;
      plan.changes.push_back({key, item.value, item.reason, field});
    }
    for (const auto& [key, origin] : plan.owned[field]) {
      if (plan.wanted.find(field, key) != nullptr || plan.wanted.whyUnsure(origin) != nullptr ||
          !valueOn(node, field, key))
        continue;
      plan.changes.push_back({key, std::nullopt, origin + " no longer gives it", field});
    }
  }
}

ByField<Names> inheritedEntries(const Plan& plan, const Node& node) {
  ByField<Names> inherited;
  if (!plan.nfdInstance) return inherited;
  for (const Field field : kFields) {
    for (const auto& key : readNfdList(node, field, *plan.nfdInstance)) {
      if (plan.wanted.find(field, key) == nullptr && !plan.owned[field].contains(key) && valueOn(node, field, key))
        inherited[field].insert(key);
    }
  }
  return inherited;
}

std::string whyUndecided(const Plan& plan, std::string_view key) {
  const NodeReport* report = plan.report;
  if (report == nullptr || !report->features) return "the node reports no features";
  const bool nvmlAway = !report->nvml && report->problemWith("nvml") != nullptr;
  return nvmlAway && key.starts_with("nvidia.com/") ? "NVML cannot be asked just now" : "";
}

std::vector<Change> nextChanges(std::vector<Change> changes) {
  const auto isResource = [](const Change& change) { return change.field == Field::Resource; };
  if (!std::ranges::all_of(changes, isResource)) std::erase_if(changes, isResource);
  return changes;
}

NodePatch patchFor(const Plan& plan, const Node& node, const std::vector<Change>& changes) {
  NodePatch patch;
  for (const Change& change : changes) {
    if (change.field == Field::Label) patch.labels.emplace(change.key, change.value);
    if (change.field == Field::Annotation) patch.annotations.emplace(change.key, change.value);
    if (change.field == Field::Resource) patch.resources.emplace(change.key, change.value);
    if (change.field == Field::Taint)
      applyTaint(patch.taints ? *patch.taints : patch.taints.emplace(node.taints), change);
  }
  const auto record = [&](std::string_view name, const std::string& text) {
    if (labelValue(node.annotations, name) != text)
      patch.annotations.emplace(name, text.empty() ? std::nullopt : std::optional(text));
  };
  Owned owned;
  for (const Field field : kFields) {
    const FieldAfter after(plan, node, field, changes);
    owned[field] = after.owned();
    if (plan.nfdInstance) record(nfdListName(field, *plan.nfdInstance), after.nfdList(*plan.nfdInstance, owned[field]));
  }
  if (owned != plan.owned) record(kOwnedAnnotation, encodeOwned(owned));
  return patch;
}

std::string describe(const Change& change, const Node& node) {
  if (!change.value) return "- " + change.subject();
  const auto before = valueOn(node, change.field, change.key);
  if (!before) return fmt::format("+ {}={}", change.subject(), *change.value);
  return fmt::format("~ {}={} (was {})", change.subject(), *change.value, *before);
}

}  // namespace gpumuster::labels
