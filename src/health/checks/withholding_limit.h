#pragma once

#include "model/fleet.h"

namespace gpumuster::health {

/// For a fleet in which `withholding.isLimited()`.
Finding withholdingLimitFinding(const Withholding& withholding);

}  // namespace gpumuster::health
