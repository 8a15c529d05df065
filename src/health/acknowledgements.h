#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/fleet.h"

namespace gpumuster::health {

/// An operator's word that a card was repaired or removed. An empty card stands for the faults that are of no one card.
struct Acknowledgement {
  CardId card;
  /// By the API server's clock.
  WallTime at;
  /// The times that were on the faults which the operator was shown. They are only compared for equality, so it does
  /// not matter whose clock gave them. Without them it stands for all that happened up to `at`.
  std::optional<std::set<WallTime>> seen;

  /// "CARD=TIME", which differs for each.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool isAbout(const CardId& other) const { return other.empty() ? card.empty() : card.matches(other); }
  [[nodiscard]] bool covers(WallTime time) const { return seen ? seen->contains(time) : time <= at; }
  [[nodiscard]] bool covers(const Finding& finding) const {
    return isAbout(finding.card) && (!finding.since || covers(*finding.since));
  }
};

using Acknowledgements = std::vector<Acknowledgement>;

/// The annotation holds "CARD=TIME" separated by commas, where CARD is a PCI address, a UUID or "node". Each may be
/// followed by "CARD=seen:N+N", in milliseconds since 1970. Entries that cannot be read are passed over.
Acknowledgements acknowledgementsOf(const Node& node);
/// The annotation with `more` added, and cut to the latest 64.
std::string withAcknowledgements(const Node& node, const Acknowledgements& more);

/// For what `findings`, the node's report and its taint now hold against the card.
Acknowledgement acknowledge(const NodeState& state, const std::vector<Finding>& findings, const CardId& card,
                            WallTime now);

/// The time of the card's latest; null if it has none.
std::optional<WallTime> acknowledgedAt(const Acknowledgements& all, const CardId& card);

}  // namespace gpumuster::health
