#pragma once

#include <vector>

#include "gpus/card.h"
#include "model/fleet.h"

namespace gpumuster {

/// The cards on the PCI bus, with what NVML adds. NVML stands alone only where the bus shows no card.
std::vector<Card> reportedCards(const NodeReport& report, const Catalog& catalog);

/// Whether the report says anything about GPUs at all.
bool knowsCards(const NodeReport* report);

/// A node's cards from its report or, where there is none, from its labels and capacity and other sources.
std::vector<Card> cardsOf(const NodeState& state, const Catalog& catalog);

}  // namespace gpumuster
