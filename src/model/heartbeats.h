#pragma once

#include <span>
#include <string>

#include "model/objects.h"

// Which Lease is a node's heartbeat. Any tenant can make one that looks the part, in a namespace of their own.
namespace gpumuster {

constexpr std::string_view kHeartbeatPrefix = "gpumuster-node-";
/// The field manager under which the daemon writes.
constexpr std::string_view kDaemonManager = "gpumuster-node";

/// A node's name may fill the 253 characters that a Lease's has; its UID then stands in.
std::string heartbeatName(const Node& node);

/// The one in the namespace that the report names, which no tenant can write. For a report that names none, it is the
/// first that was created, provided that it came no later than the report. Null if there is none.
Shared<Heartbeat> heartbeatOf(const Node& node, const StoredReport& stored, std::span<const Shared<Heartbeat>> leases);

/// "its clock is 90s behind the API server's", for one that showsWrongClock().
std::string describeWrongClock(const Heartbeat& heartbeat, WallTime now);

}  // namespace gpumuster
