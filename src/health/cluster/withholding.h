#pragma once

#include <cstdint>
#include <map>

#include "model/fleet.h"

namespace gpumuster::health {

constexpr std::int64_t kDefaultMaxWithheldPercent = 50;

/// That percentage of `total`, rounded up, so that a small fleet can withhold too.
constexpr std::int64_t shareOf(std::int64_t total, std::int64_t percent) { return (total * percent + 99) / 100; }

/// Marks the failed cards that are not to be handed out: the oldest failures first, and no more than a share of the
/// fleet's cards, so that one wrong rule cannot empty it. The result depends on the fleet alone. Not thread-safe.
class Withholder {
 public:
  explicit Withholder(std::int64_t percent) : percent_(percent) {}

  /// What has not changed since the last call stays the same pointer.
  Shared<Fleet> apply(const Shared<Fleet>& fleet);

 private:
  std::int64_t percent_;
  Shared<Fleet> given_;
  /// For each of its nodes: that it has no failed card.
  std::vector<bool> isSound_;
  Shared<Fleet> result_;
  std::map<Shared<NodeState>, Shared<NodeState>> marked_;
};

}  // namespace gpumuster::health
