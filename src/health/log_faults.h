#pragma once

#include <vector>

#include "model/health.h"

namespace gpumuster::health {

/// One fault for each device and cause, as of `now`. With `withCleared`, failures that are over are mentioned.
std::vector<Fault> logFaults(const LogDigest& digest, WallTime now, bool withCleared);

}  // namespace gpumuster::health
