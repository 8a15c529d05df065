#pragma once

#include <string>

#include "base/json.h"
#include "triage/node_health.h"

namespace gpumuster::views {

/// One entry of `gpus[]`, with no holders yet.
Json cardJson(const Card& card, const std::string& node, triage::Verdict health);

/// "lost", "MIG: 2 x 3g.40gb", "from gfd-labels": what sets a card apart. Empty for an ordinary one.
std::string cardRemark(const Card& card);

}  // namespace gpumuster::views
