#include "labels/prune.h"

#include <algorithm>

#include "base/text.h"
#include "labels/dependants.h"

namespace gpumuster::labels {

Pruning planPruning(const NodeState& state, const std::vector<Shared<DaemonSet>>& daemonSets,
                    const PruneOptions& options) {
  const Node& node = *state.node;
  Pruning pruning{{.owned = readOwned(node), .report = state.report()}};
  Plan& plan = pruning.plan;
  // Until the nfd family has taken a node over, NFD's lists are NFD's.
  for (const Field field : kFields) {
    const auto isNfds = [](const auto& entry) { return entry.second.starts_with("nfd/"); };
    if (options.families.nfd && std::ranges::any_of(plan.owned[field], isNfds)) plan.nfdInstance = options.nfdInstance;
  }
  const auto remove = [&](Field field, const std::string& key, const std::string& reason) {
    if (!valueOn(node, field, key)) return;
    std::string need = field == Field::Label && !options.force ? dependantOf(key, node, daemonSets) : "";
    if (need.empty() && options.inherited && !options.force) need = whyUndecided(plan, key);
    (need.empty() ? plan.changes : pruning.held).push_back({key, std::nullopt, need.empty() ? reason : need, field});
  };
  const auto inherited = inheritedEntries(plan, node);
  for (const Field field : kFields) {
    if (options.inherited) {
      for (const auto& key : inherited[field]) remove(field, key, "inherited from NFD");
      continue;
    }
    for (const auto& [key, origin] : plan.owned[field]) {
      // Someone who has changed this shared label has made it theirs.
      const bool disowned = origin == "akash" && isGpuNodeMark(key) && labelValue(node.labels, key) != "true";
      const bool isChosen = options.kept ? origin.starts_with(kKeptOrigin) : options.families.include(origin);
      if (isChosen && !disowned) remove(field, key, "from " + origin);
    }
  }
  return pruning;
}

}  // namespace gpumuster::labels
