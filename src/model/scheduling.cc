#include "model/scheduling.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gpumuster {
namespace {

using Operator = NodeRequirement::Operator;

// In the order of Operator.
constexpr std::array<std::string_view, 6> kOperatorNames{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};

Result<NodeRequirement> readRequirement(const yaml::Node& node, bool isField) {
  TRY(node.expectKeys({"key", "operator", "values"}));
  const auto* name = std::ranges::find(kOperatorNames, node["operator"].text);
  if (name == kOperatorNames.end()) return node.error("'operator' must be In, NotIn, Exists, DoesNotExist, Gt or Lt");
  NodeRequirement requirement{node["key"].text, static_cast<Operator>(name - kOperatorNames.begin()),
                              TRY(node["values"].texts()), isField};
  const auto& values = requirement.values;
  const bool valid = requirement.op <= Operator::NotIn          ? !values.empty()
                     : requirement.op <= Operator::DoesNotExist ? values.empty()
                                                                : values.size() == 1 && parseInteger(values[0]);
  if (!valid)
    return node.error("In and NotIn take values, Exists and DoesNotExist none, and Gt and Lt one whole number");
  if (isField && requirement.key != "metadata.name") return node.error("the only field of a node is metadata.name");
  return requirement;
}

}  // namespace

bool NodeRequirement::isMetBy(const Node& node) const {
  const auto label = isField ? node.labels.end() : node.labels.find(key);
  const std::string* value = isField ? &node.name : label != node.labels.end() ? &label->second : nullptr;
  if (value == nullptr) return op == Operator::NotIn || op == Operator::DoesNotExist;
  if (op <= Operator::NotIn) return isAmong(values, *value) == (op == Operator::In);
  if (op <= Operator::DoesNotExist) return op == Operator::Exists;
  const auto number = parseInteger(*value);
  return number && (op == Operator::Gt ? number > parseInteger(values.at(0)) : number < parseInteger(values.at(0)));
}

std::string NodeRequirement::text() const {
  if (op == Operator::In && values.size() == 1) return fmt::format("{}={}", key, values[0]);
  return fmt::format("{} {}{}", key, kOperatorNames.at(static_cast<std::size_t>(op)),
                     values.empty() ? "" : " [" + join(values, ", ") + ']');
}

Result<NodeSelector> NodeSelector::ofPodSpec(const yaml::Node& spec) {
  using Kind = yaml::Node::Kind;
  NodeSelector selector;
  TRY(spec["nodeSelector"].expect(Kind::Mapping));
  for (const auto& label : spec["nodeSelector"].children)
    selector.labels.push_back({label.key, Operator::In, {label.text}});

  TRY(spec["affinity"].expectKeys({"nodeAffinity", "podAffinity", "podAntiAffinity"}));
  const yaml::Node& affinity = spec["affinity"]["nodeAffinity"];
  TRY(affinity.expectKeys({kRequiredAffinity, "preferredDuringSchedulingIgnoredDuringExecution"}));
  const yaml::Node& required = affinity[kRequiredAffinity];
  TRY(required.expectKeys({"nodeSelectorTerms"}));
  TRY(required["nodeSelectorTerms"].expect(Kind::Sequence));
  if (!required.isNull() && required["nodeSelectorTerms"].children.empty())
    return required.error("'nodeSelectorTerms' must have a term");
  for (const auto& node : required["nodeSelectorTerms"].children) {
    TRY(node.expectKeys({"matchExpressions", "matchFields"}));
    auto& term = selector.terms.emplace_back();
    for (const auto& list : node.children) {
      TRY(list.expect(Kind::Sequence));
      for (const auto& item : list.children) term.push_back(TRY(readRequirement(item, list.key == "matchFields")));
    }
  }
  return selector;
}

bool NodeSelector::matches(const Node& node) const {
  const auto allMet = [&](const std::vector<NodeRequirement>& requirements) {
    return std::ranges::all_of(requirements, [&](const NodeRequirement& one) { return one.isMetBy(node); });
  };
  return allMet(labels) &&
         (terms.empty() || std::ranges::any_of(terms, [&](const auto& term) { return !term.empty() && allMet(term); }));
}

Result<std::vector<Toleration>> Toleration::ofPodSpec(const yaml::Node& spec) {
  TRY(spec["tolerations"].expect(yaml::Node::Kind::Sequence));
  std::vector<Toleration> tolerations;
  for (const auto& node : spec["tolerations"].children) {
    TRY(node.expectKeys({"key", "operator", "value", "effect", "tolerationSeconds"}));
    const std::string& op = node["operator"].text;
    if (op != "Exists" && op != "Equal" && !op.empty())
      return node.error("a toleration's 'operator' must be Equal or Exists");
    if (op != "Exists" && node["key"].text.empty())
      return node.error("a toleration with no 'key' needs 'operator: Exists'");
    tolerations.push_back(
        {node["key"].text, node["effect"].text, op == "Exists" ? std::nullopt : std::optional(node["value"].text)});
  }
  return tolerations;
}

bool isTolerated(const Taint& taint, const std::vector<Toleration>& tolerations) {
  return std::ranges::any_of(tolerations, [&](const Toleration& one) {
    return (one.key.empty() || one.key == taint.key) && (one.effect.empty() || one.effect == taint.effect) &&
           (!one.value || *one.value == taint.value);
  });
}

}  // namespace gpumuster
