#pragma once

#include <string>

#include "api/output/record.h"
#include "base/json.h"
#include "health/cluster/node_health.h"

namespace gpumuster::api {

struct CardOnNode {
  const Card& card;
  const std::string& node;
  health::Verdict health;
};

/// The hardware's part of an entry of `gpus[]`.
Record<CardOnNode> cardRecord();

/// "lost", "MIG: 2 x 3g.40gb", "from gfd-labels": what sets a card apart. Empty for an ordinary one.
std::string cardRemark(const Card& card);

}  // namespace gpumuster::api
