#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/objects.h"

namespace gpumuster::health {

/// An operator's word that a card was repaired or removed at some time. An empty card stands for the faults that are of
/// no one card.
struct Acknowledgement {
  CardId card;
  WallTime at;
};

using Acknowledgements = std::vector<Acknowledgement>;

/// The annotation holds "CARD=TIME" separated by commas, where CARD is a PCI address, a UUID or "node". Entries that
/// cannot be read are passed over.
Acknowledgements acknowledgementsOf(const Node& node);
/// The annotation with `more` added, and cut to the latest 64.
std::string withAcknowledgements(const Node& node, const Acknowledgements& more);

/// The time of the card's latest; null if it has none.
std::optional<WallTime> acknowledgedAt(const Acknowledgements& all, const CardId& card);

}  // namespace gpumuster::health
