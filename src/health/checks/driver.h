#pragma once

#include <string>

#include "model/finding.h"

namespace gpumuster::health {

/// `evidence` is what NVML says of it.
Finding lostCard(const CardId& card, std::string evidence);

}  // namespace gpumuster::health
