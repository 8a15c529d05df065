#pragma once

#include <vector>

#include "model/health.h"

namespace gpumuster::health {

/// The failures that stood when `clearedBy` ended them, as they were reported then.
std::vector<Finding> failuresEndedBy(const LogDigest& digest, std::string_view clearedBy);

/// What that XID would be reported as, on its own and just after it came.
Finding findingOfXid(std::int64_t xid, const CardId& card, WallTime at);

}  // namespace gpumuster::health
