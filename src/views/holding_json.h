#pragma once

#include "base/json.h"
#include "ledger/ask.h"
#include "ledger/node_ledger.h"

namespace gpumuster::views {

/// One entry of `holders[]`. Its amounts are for all of its units on that card, whoever else uses the same claim.
Json holderJson(const ledger::Holding& holding, const ledger::Holder& holder);
Json askJson(const ledger::Ask& ask);

/// "2 x nvidia.com/gpu, 1 x 4Gi".
std::string asksText(const ledger::Asks& asks);

}  // namespace gpumuster::views
