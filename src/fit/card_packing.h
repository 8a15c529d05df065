#pragma once

#include <optional>
#include <vector>

#include "fit/budget.h"
#include "ledger/headroom.h"

// Shares onto the cards of one node.
namespace gpumuster::fit {

/// `copies` containers that each have this request.
struct CardLoad {
  const ledger::GpuRequest* request = nullptr;
  std::int64_t copies = 0;
};

/// How many containers with this request the cards hold, if they get nothing else.
std::int64_t copiesOn(const std::vector<ledger::GpuHeadroom>& headrooms, const ledger::GpuRequest& request);

/// Whether the cards hold all at once, no container having a card twice. Null if the budget ran out first.
std::optional<bool> packCards(std::vector<ledger::GpuHeadroom> headrooms, std::vector<CardLoad> loads, Budget& budget);

}  // namespace gpumuster::fit
