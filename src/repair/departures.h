#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/fleet.h"

namespace gpumuster::repair {

/// Notices the nodes that go while a fault of theirs may be unrecorded: their daemon had fallen silent under pods with
/// devices, or had missed some of the kernel's log. Not thread-safe.
class Departures {
 public:
  /// With each change of the node; `state` is null once it has gone.
  void note(const std::string& name, const NodeState* state, WallTime now);
  /// After a list, which does not tell what has changed.
  void note(const Fleet& fleet, WallTime now);
  [[nodiscard]] const std::optional<UnwatchedNode>& latest() const { return latest_; }

 private:
  struct Seen {
    std::string uid;
    /// The last one, since it may be collected before the Node's deletion is heard of.
    Shared<Heartbeat> heartbeat;
    /// At that heartbeat, or since.
    bool hadHolders = false;
    std::optional<WallTime> unwatchedUntil;
  };

  std::map<std::string, Seen> nodes_;
  std::optional<UnwatchedNode> latest_;
};

}  // namespace gpumuster::repair
