#include "ledger/node_index.h"

#include "base/text.h"

namespace gpumuster::ledger {

constexpr std::size_t kNodesPerWord = 64;

NodeIndex::Bits NodeIndex::none() const { return Bits(nodes_.size() / kNodesPerWord + 1); }

NodeIndex::Column NodeIndex::columnOf(const NodeRequirement& requirement) const {
  const Bits empty = none();
  Column column{empty};
  for (std::size_t at = 0; at < nodes_.size(); ++at) {
    const Node& node = *nodes_[at];
    const auto label = node.labels.find(requirement.key);
    if (!requirement.isField && label == node.labels.end()) continue;
    Bits& alike = column.byValue.try_emplace(requirement.isField ? node.name : label->second, empty).first->second;
    for (Bits* bits : {&alike, &column.present}) (*bits)[at / kNodesPerWord] |= std::uint64_t{1} << at % kNodesPerWord;
  }
  for (const auto& [value, bits] : column.byValue) {
    if (const auto number = parseInteger(value)) column.upTo.try_emplace(*number, empty).first->second |= bits;
  }
  Bits lower = empty;
  for (auto& [number, bits] : column.upTo) lower = bits |= lower;
  return column;
}

const NodeIndex::Column& NodeIndex::column(const NodeRequirement& requirement) {
  constexpr std::size_t kFewKeys = 32;
  if (requirement.isField) return names_ ? *names_ : names_.emplace(columnOf(requirement));
  if (const auto known = labels_.find(requirement.key); known != labels_.end()) return known->second;
  if (!keys_ && labels_.size() >= kFewKeys) {
    keys_.emplace();
    for (const Node* node : nodes_) {
      for (const auto& label : node->labels) keys_->insert(label.first);
    }
  }
  if (keys_ && !keys_->contains(requirement.key)) return absent_;
  return labels_.emplace(requirement.key, columnOf(requirement)).first->second;
}

NodeIndex::Bits NodeIndex::meeting(const NodeRequirement& requirement) {
  using Operator = NodeRequirement::Operator;
  const Column& of = column(requirement);
  const Operator op = requirement.op;
  if (op == Operator::Exists || op == Operator::DoesNotExist)
    return op == Operator::Exists ? of.present : Bits(~of.present);
  if (op == Operator::In || op == Operator::NotIn) {
    Bits listed = none();
    for (const std::string& value : requirement.values) {
      if (const auto found = of.byValue.find(value); found != of.byValue.end()) listed |= found->second;
    }
    if (op == Operator::NotIn) listed = ~listed;
    return listed;
  }
  const auto before = [&](auto end) { return end == of.upTo.begin() ? none() : std::prev(end)->second; };
  const std::int64_t bound = parseInteger(requirement.values.at(0)).value_or(0);
  if (op == Operator::Lt) return before(of.upTo.lower_bound(bound));
  Bits above = before(of.upTo.end());
  above ^= before(of.upTo.upper_bound(bound));
  return above;
}

NodeIndex::Bits NodeIndex::meetingAll(const std::vector<NodeRequirement>& requirements) {
  Bits all = ~absent_.present;
  for (const NodeRequirement& one : requirements) all &= meeting(one);
  return all;
}

std::vector<bool> NodeIndex::matches(const NodeSelector& selector) {
  Bits chosen = selector.terms.empty() ? meetingAll({}) : none();
  for (const auto& term : selector.terms) {
    if (!term.empty()) chosen |= meetingAll(term);
  }
  chosen &= meetingAll(selector.labels);
  std::vector<bool> each(nodes_.size());
  for (std::size_t at = 0; at < each.size(); ++at)
    each[at] = (chosen[at / kNodesPerWord] >> at % kNodesPerWord & 1) != 0;
  return each;
}

}  // namespace gpumuster::ledger
