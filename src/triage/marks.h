#pragma once

#include "triage/node_health.h"

// What a node's health puts on the Node.
namespace gpumuster::triage {

/// Empty where the Node should have none: it has no GPU, or nothing has ever watched its health.
Condition conditionFor(const NodeState& state, const NodeHealth& health, WallTime now);

/// Whether it should have kFailedTaint, if there is room. One that has it keeps it while nothing is known of its cards,
/// unless something was acknowledged after it was tainted.
bool wantsTaint(const Node& node, const NodeHealth& health);

/// "CardLost" for "card-lost".
std::string reasonFor(const Fault& fault);
/// "0000:1a:00.0 (GPU-...): XID 79: ...".
std::string describe(const Fault& fault);

}  // namespace gpumuster::triage
