#pragma once

#include <string>

#include "model/finding.h"

namespace gpumuster::health {

/// For a card that is known and gone, or with an empty `card` for a count that falls short.
Finding missingCard(const CardId& card, std::string evidence);

}  // namespace gpumuster::health
