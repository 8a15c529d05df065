#include "model/heartbeats.h"

#include <tuple>

#include "base/text.h"

namespace gpumuster {

std::string heartbeatName(const Node& node) {
  return std::string(kHeartbeatPrefix) + (kHeartbeatPrefix.size() + node.name.size() <= 253 ? node.name : node.uid);
}

Shared<Heartbeat> heartbeatOf(const Node& node, const StoredReport& stored, std::span<const Shared<Heartbeat>> leases) {
  // A daemon makes its Lease right after its first report.
  constexpr Duration kFirstBeatWithin = 1min;
  const std::string name = heartbeatName(node);
  const std::string_view home = stored.report ? std::string_view(stored.report->heartbeatNamespace) : "";
  Shared<Heartbeat> first;
  for (const auto& lease : leases) {
    const auto [namespaceName, rest] = cut(lease->key, "/");
    if ((rest.empty() ? namespaceName : rest) != name) continue;
    if (!home.empty() && namespaceName == home) return lease;
    const bool isLate = lease->created && stored.created && *lease->created > *stored.created + kFirstBeatWithin;
    if (!home.empty() || isLate) continue;
    if (!first || std::tie(lease->created, lease->renewed) < std::tie(first->created, first->renewed)) first = lease;
  }
  return first;
}

std::string describeWrongClock(const Heartbeat& heartbeat, WallTime now) {
  if (heartbeat.isFromTheFuture(now))
    return fmt::format("its heartbeat is dated {} from now, so a clock is wrong",
                       formatDuration(heartbeat.renewed - now));
  return fmt::format("its clock is {} {} the API server's", formatDuration(std::chrono::abs(heartbeat.clockSkew)),
                     heartbeat.clockSkew > 0ms ? "ahead of" : "behind");
}

}  // namespace gpumuster
