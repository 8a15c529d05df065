#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <valarray>
#include <vector>

#include "model/scheduling.h"

namespace gpumuster::ledger {

/// Matches selectors against many nodes at once. A tenant may write thousands of terms, so each costs one look-up and
/// a bit for each node. The nodes and the selectors must outlive it.
class NodeIndex {
 public:
  explicit NodeIndex(std::vector<const Node*> nodes) : nodes_(std::move(nodes)) {}

  /// `selector.matches(node)` for each node, in their order.
  std::vector<bool> matches(const NodeSelector& selector);

 private:
  /// A bit for each node.
  using Bits = std::valarray<std::uint64_t>;

  /// What the nodes have under one key.
  struct Column {
    Bits present;
    std::unordered_map<std::string_view, Bits> byValue;
    /// For each value that is a number, the nodes with that or less.
    std::map<std::int64_t, Bits> upTo;
  };

  [[nodiscard]] Bits none() const;
  [[nodiscard]] Column columnOf(const NodeRequirement& requirement) const;
  const Column& column(const NodeRequirement& requirement);
  Bits meeting(const NodeRequirement& requirement);
  Bits meetingAll(const std::vector<NodeRequirement>& requirements);

  std::vector<const Node*> nodes_;
  std::unordered_map<std::string_view, Column> labels_;
  std::optional<Column> names_;
  const Column absent_{none()};
  /// Every label's key; gathered only once many have been asked for.
  std::optional<std::unordered_set<std::string_view>> keys_;
};

}  // namespace gpumuster::ledger
