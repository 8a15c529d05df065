#pragma once

#include <optional>
#include <string>
#include <vector>

#include "akash/inventory.h"
#include "witness/series.h"

namespace gpumuster::audit {

/// What parties outside the API server say.
struct Opinions {
  std::optional<akash::Inventory> inventory;
  /// Volcano's and HAMi's, never gpumuster's own under their names.
  std::vector<witness::Series> gauges;
  /// The servers that were named, and could not be read.
  std::vector<Unchecked> unread;
  /// What was read, and could not be used.
  std::vector<Unchecked> passedOver;
};

/// The metrics that are compared with the ledger.
std::vector<std::string> schedulerGaugeNames();

}  // namespace gpumuster::audit
