#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "health/cluster/node_health.h"
#include "model/node_patch.h"

// The taint would keep out the very driver and exporter that can show that the node works again. So while they wait, it
// is only PreferNoSchedule, and a cordon, which every DaemonSet's pod tolerates, keeps workloads out in its place.
namespace gpumuster::health {

/// Whom kFailedTaint lets in.
struct TaintGate {
  enum class Opening : std::uint8_t { None, ForDaemonSets, ForAll };
  Opening opening = Opening::None;
  /// Who waits; empty if it is shut.
  std::string reason;

  bool operator==(const TaintGate&) const = default;
};

/// For a node that is to have the taint.
TaintGate gateFor(const NodeState& state, const NodeHealth& health, const std::vector<Shared<DaemonSet>>& daemonSets);

/// Whether the taint's value says that the cordon came with it.
bool isCordonedByGate(const Node& node);

/// The taints and the cordon that give the node that gate, or with none take the taint away. Empty if it has them. A
/// cordon is lifted only if it came with the taint, and no repair has taken it over.
NodePatch taintPatch(const Node& node, const std::optional<TaintGate>& gate, WallTime now);

}  // namespace gpumuster::health
