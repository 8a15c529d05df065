#pragma once

#include "model/objects.h"

namespace gpumuster::health {

/// Sets `rebootedBy` and `unwatchedUntil` of a daemon's new section from the one before it. `heardUntil` is when the
/// heartbeat was last renewed, and `hasLapsed` that it has since run out; a daemon that has run all along gives the
/// earliest time and false.
void noteCoverage(const HealthSection& before, const Node& node, WallTime heardUntil, bool hasLapsed, WallTime now,
                  HealthSection& health);

}  // namespace gpumuster::health
