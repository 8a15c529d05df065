#pragma once

#include <string>
#include <vector>

#include "api/output/record.h"
#include "api/output/table.h"
#include "api/view_context.h"
#include "base/json.h"

namespace gpumuster::api {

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
  ledger::GpuRequests requests;
};

Record<PodRow> podRecord();
/// "hami+whole".
std::string schemesText(const PodRow& row);

/// By namespace and name.
std::vector<PodRow> podRows(const ledger::Ledger& ledger, const Query& query);
Table podTable(const std::vector<PodRow>& rows, Format format);

}  // namespace gpumuster::api
