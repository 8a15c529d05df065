#pragma once

#include <string>
#include <vector>

#include "labels/plan.h"
#include "labels/settings.h"

namespace gpumuster::labels {

struct PruneOptions {
  Families families;
  /// Release what was inherited from NFD, instead of removing what gpumuster owns.
  bool inherited = false;
  bool force = false;
  std::string nfdInstance;
  /// Remove only the labels that are kept because something depends on them.
  bool kept = false;
};

struct Pruning {
  Plan plan;
  /// The removals that take --force, each with its reason: what depends on the label, or what is not known.
  std::vector<Change> held;
};

Pruning planPruning(const NodeState& state, const std::vector<Shared<DaemonSet>>& daemonSets,
                    const PruneOptions& options);

}  // namespace gpumuster::labels
