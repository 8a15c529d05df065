#include "health/checks/clock_skew.h"

#include "health/check.h"
#include "model/heartbeats.h"

namespace gpumuster::health {
namespace {

constexpr FindingCode kClockSkew{
    .name = "clock-skew",
    .severity = Severity::Info,
    .when = "The node's clock is more than 30 s from the API server's, or its heartbeat is dated in the future.",
    .action = "synchronize the clocks of the node and the control plane, as with chrony"};

}  // namespace

std::optional<Finding> clockSkewFinding(const NodeState& state, WallTime now) {
  if (!state.heartbeat || !state.heartbeat->showsWrongClock(now)) return std::nullopt;
  return kClockSkew.finding({.summary = "the node's clock is wrong, and so are the times of its faults",
                             .evidence = {describeWrongClock(*state.heartbeat, now)}});
}

Check clockSkewCheck() { return {.title = "The node's clock", .codes = {kClockSkew}}; }

}  // namespace gpumuster::health
