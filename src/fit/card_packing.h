#pragma once

#include <optional>
#include <vector>

#include "fit/budget.h"
#include "ledger/room.h"

// Shares onto the cards of one node.
namespace gpumuster::fit {

/// `copies` containers that each have this ask.
struct CardLoad {
  const ledger::Ask* ask = nullptr;
  std::int64_t copies = 0;
};

/// How many containers with this ask the cards hold, if they get nothing else.
std::int64_t copiesOn(const std::vector<ledger::Room>& rooms, const ledger::Ask& ask);

/// Whether the cards hold all at once, no container having a card twice. Null if the budget ran out first.
std::optional<bool> packCards(std::vector<ledger::Room> rooms, std::vector<CardLoad> loads, Budget& budget);

}  // namespace gpumuster::fit
