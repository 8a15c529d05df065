#include "repair/departures.h"

#include <algorithm>

namespace gpumuster::repair {

void Departures::note(const std::string& name, const NodeState* state, WallTime now) {
  if (const auto known = nodes_.find(name);
      known != nodes_.end() && (state == nullptr || state->node->uid != known->second.uid)) {
    const Seen& seen = known->second;
    const bool wasSilent = seen.hadHolders && seen.heartbeat && seen.heartbeat->hasExpired(now);
    if (const auto until = wasSilent ? std::chrono::ceil<std::chrono::seconds>(now) : seen.unwatchedUntil)
      latest_ = std::max(latest_, std::optional(UnwatchedNode{*until, name}));
    nodes_.erase(known);
  }
  const NodeReport* report = state != nullptr ? state->report() : nullptr;
  const bool isWatched = report != nullptr && report->health;
  if (state == nullptr || (!isWatched && !nodes_.contains(name))) return;
  Seen& seen = nodes_[name];
  seen.uid = state->node->uid;
  if (isWatched) seen.unwatchedUntil = report->health->unwatchedUntil;
  if (state->heartbeat) {
    if (!seen.heartbeat || seen.heartbeat->renewed != state->heartbeat->renewed) seen.hadHolders = false;
    seen.heartbeat = state->heartbeat;
  }
  seen.hadHolders = seen.hadHolders || std::ranges::any_of(state->pods, [](const auto& pod) { return !!pod->devices; });
}

void Departures::note(const Fleet& fleet, WallTime now) {
  std::vector<std::string> gone;
  for (const auto& [name, seen] : nodes_) {
    if (!fleet.node(name)) gone.push_back(name);
  }
  for (const std::string& name : gone) note(name, nullptr, now);
  for (const auto& state : fleet.nodes) note(state->node->name, state.get(), now);
}

}  // namespace gpumuster::repair
