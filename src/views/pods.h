#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "views/roll_call.h"
#include "views/table.h"

namespace gpumuster::views {

/// A row for each pod that holds or awaits GPUs.
std::string renderPods(const Picture& picture, Format format);
/// A row for each that awaits them, and what they want together.
std::string renderPending(const Picture& picture, Format format);

/// One pod across the cards of its node. It points into the ledger.
struct PodRow {
  struct Hold {
    const ledger::Holding* holding;
    /// Null if it is not known.
    const ledger::CardAccount* card;
    std::string_view model;
  };

  const Pod* pod = nullptr;
  std::vector<Hold> holds;
  ledger::Asks asks;

  [[nodiscard]] Json json() const;
};

/// By namespace and name.
std::vector<PodRow> podRows(const ledger::Ledger& ledger, const Query& query);
Table podTable(const std::vector<PodRow>& rows, Format format);

}  // namespace gpumuster::views
