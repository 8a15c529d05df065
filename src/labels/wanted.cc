#include "labels/wanted.h"

#include <algorithm>

#include "base/text.h"

namespace gpumuster::labels {
namespace {

std::optional<std::string> syntaxError(Field field, std::string_view key, std::string_view value) {
  if (field == Field::Label) return labelSyntaxError(key, value);
  if (field == Field::Taint) {
    const auto [name, effect] = cut(key, ":");
    if (isAmong(std::array{"NoSchedule", "PreferNoSchedule", "NoExecute"}, effect))
      return labelSyntaxError(name, value);
    return "its effect must be NoSchedule, PreferNoSchedule or NoExecute";
  }
  if (field == Field::Annotation && value.size() > 1024) return "its value is longer than 1,024 bytes";
  if (field == Field::Resource) {
    const auto amount = Quantity::parse(value);
    if (!amount || *amount < Quantity() || *amount != Quantity::of(amount->whole()))
      return "its value is not a whole quantity, such as 8 or 2Gi";
  }
  return labelSyntaxError(key, "");
}

}  // namespace

std::string_view fieldName(Field field) {
  constexpr std::array kNames{"label", "annotation", "resource", "taint"};
  return kNames.at(static_cast<std::size_t>(field));
}

std::optional<std::string> valueOn(const Node& node, Field field, const std::string& key) {
  if (field == Field::Resource) {
    const auto amount = node.capacity.find(key);
    return amount ? std::optional(amount->text()) : std::nullopt;
  }
  if (field == Field::Taint) {
    const auto found = std::ranges::find(node.taints, key, &Taint::id);
    return found != node.taints.end() ? std::optional(found->value) : std::nullopt;
  }
  const LabelSet& entries = field == Field::Label ? node.labels : node.annotations;
  const auto found = entries.find(key);
  return found != entries.end() ? std::optional(found->second) : std::nullopt;
}

void Wanted::add(Field field, const std::string& key, Item item, std::string_view source,
                 const std::optional<ObjectReference>& about) {
  const auto refuse = [&](const std::string& message) {
    Problem problem{Problem::Kind::OutputInvalid, fmt::format("{}{}{}", source, source.empty() ? "" : ": ", message),
                    about};
    if (field == Field::Label) misses.push_back({key, false, problem.message});
    if (problems.empty() || problems.back() != problem) problems.push_back(std::move(problem));
  };
  if (const auto error = syntaxError(field, key, item.value)) {
    return refuse(fmt::format("the {} {}={} is left out: {}", fieldName(field), printable(key, 320),
                              printable(item.value, 80), *error));
  }
  const std::size_t size = key.size() + item.value.size() + (origins_.contains(item.origin) ? 0 : item.origin.size());
  if (bytes_ + size > kMaxBytes) {
    markUnsure(item.origin, "the node's output is too large");
    return refuse("some output is left out: a node's labels, annotations, resources and taints may take 64 KiB in all");
  }
  bytes_ += size;
  origins_.insert(item.origin);
  item.order = count_++;
  items_[field].insert_or_assign(key, std::move(item));
}

const std::string* Wanted::whyUnsure(std::string_view origin) const {
  for (const auto& [unsure, reason] : unsure_) {
    if (unsure.ends_with('/') ? origin.starts_with(unsure) : origin == unsure) return &reason;
  }
  return nullptr;
}

const Item* Wanted::find(Field field, const std::string& key) const {
  const auto found = items_[field].find(key);
  return found == items_[field].end() ? nullptr : &found->second;
}

}  // namespace gpumuster::labels
