#pragma once

#include <set>

#include "akash/labels.h"
#include "programs.h"

namespace gpumuster::simulation {

using Machines = std::map<std::string, Machine>;

/// Knows what is true in a run, and holds the programs to it.
class Judge {
 public:
  Judge(const Store& store, const Machines& machines, const akash::LabelSettings& settings)
      : store_(store), machines_(machines), settings_(settings) {}

  /// Call whenever a machine or an object that labels depend on may have changed.
  void noteTruth();
  /// For a program's write of a Node. It fails if another party's entry changed, or if a label that was right went or
  /// took a value that never was: a program may be late, and must not take what it could not read for a fact.
  [[nodiscard]] Result<> checkWrite(const Store::Change& change) const;
  /// Fails unless the stored objects and what each controller serves equal a fresh computation from the truth. A
  /// Node whose writes are refused is let off.
  [[nodiscard]] Result<> checkHealed(const std::vector<Controller*>& controllers, const Network& network) const;

 private:
  /// All that one node's labels depend on: its cards, and whether the rule, the class and its NodeFeature exist.
  using Facts = std::array<std::size_t, 4>;

  [[nodiscard]] Facts factsOf(const std::string& node) const;
  [[nodiscard]] const Labels& labelsGiven(const Facts& facts) const;
  /// A null value stands for its absence. A program sees each fact with a delay of its own, so any mixture counts.
  [[nodiscard]] bool hasBeenRight(const std::string& node, const std::string& key,
                                  const std::optional<std::string>& value) const;
  [[nodiscard]] Shared<Fleet> freshFleet() const;
  [[nodiscard]] Result<> checkNode(const NodeState& state, WallTime now) const;

  const Store& store_;
  const Machines& machines_;
  const akash::LabelSettings& settings_;
  std::map<std::string, std::set<Facts>> mixtures_;
};

}  // namespace gpumuster::simulation
