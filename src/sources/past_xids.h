#pragma once

#include <string>
#include <vector>

#include "model/readings.h"
#include "sources/prometheus.h"
#include "usage/period.h"

namespace gpumuster::sources {

struct ExportedCard {
  /// What its machine may be called, the likeliest first.
  std::vector<std::string> hostNames;
  CardId id;
  /// Oldest first.
  std::vector<XidHolders> xids;
};

struct PastXids {
  /// All whose XID gauge was scraped in the period.
  std::vector<ExportedCard> cards;
  /// The part of its hours in which some card's was, and the start of the first.
  double coverage = 0;
  std::optional<WallTime> since;
  /// There were too many to read them all.
  bool isCut = false;
};

/// The XIDs that an exporter's gauge has shown. A gauge cannot show a code that follows itself.
Result<PastXids> readPastXids(const Prometheus& prometheus, const usage::Period& period, const std::stop_token& stop);

}  // namespace gpumuster::sources
