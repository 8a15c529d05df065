#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "fit/card_stock.h"

// The packing problem in plain numbers.
namespace gpumuster::fit {

/// More replicas than any node is taken to hold, so that sums over a fleet cannot overflow.
constexpr std::int64_t kMaxRoom = std::int64_t{1} << 40;
/// The first dimension is Akash's GPUs.
constexpr std::size_t kCardsDimension = 0;

/// A host that an item may use.
struct Spot {
  std::uint32_t host = 0;
  /// The kinds of card that it may take there, if those are not all of them.
  KindSet kinds = 0;
  /// How many cards of those kinds there are. One replica cannot have more, however they are shared.
  std::uint16_t cards = 0;
};

/// The spots for each model of GPU that would do; a single list for an item without GPUs.
using Options = std::vector<std::vector<Spot>>;

/// `batches` times `count` replicas. Each batch keeps to one of the options.
struct Item {
  std::vector<std::int64_t> need;
  std::int64_t count = 1;
  std::int64_t batches = 1;
  const Options* options = nullptr;
};

struct Allocation {
  std::size_t item = 0;
  std::size_t option = 0;
  Spot spot;
  std::int64_t count = 0;
};

/// What each host has left.
class Bins {
 public:
  Bins(std::size_t hosts, std::size_t dimensions)
      : dimensions_(dimensions), left_(hosts * dimensions), limits_(hosts) {}

  [[nodiscard]] std::size_t hosts() const { return limits_.size(); }
  [[nodiscard]] std::span<std::int64_t> left(std::size_t host) { return {&left_[host * dimensions_], dimensions_}; }
  [[nodiscard]] std::span<const std::int64_t> left(std::size_t host) const {
    return {&left_[host * dimensions_], dimensions_};
  }

  /// For a host with several kinds of card: how many are free among each set of them, from the empty one on.
  void setKindLimits(std::size_t host, const std::vector<std::int64_t>& limits) {
    limits_[host] = {static_cast<std::uint32_t>(left_.size()), static_cast<std::uint32_t>(limits.size())};
    left_.insert(left_.end(), limits.begin(), limits.end());
  }
  [[nodiscard]] bool hasKindLimits(std::size_t host) const { return limits_[host].size != 0; }

  /// The cards that an item may still take at the spot.
  [[nodiscard]] std::int64_t cardsAt(const Spot& spot) const {
    std::int64_t cards = left(spot.host)[kCardsDimension];
    forLimitsOn(spot, [&](std::size_t at) { cards = std::min(cards, left_[at]); });
    return cards;
  }

  /// How many more replicas fit there.
  [[nodiscard]] std::int64_t room(std::span<const std::int64_t> need, const Spot& spot) const {
    const std::int64_t count = timesWithin(need, left(spot.host));
    if (count == 0 || need[kCardsDimension] == 0) return count;
    return need[kCardsDimension] > spot.cards ? 0 : std::min(count, cardsAt(spot) / need[kCardsDimension]);
  }

  /// A negative count gives back.
  void take(std::span<const std::int64_t> need, const Spot& spot, std::int64_t count) {
    for (std::size_t d = 0; d < dimensions_; ++d) left(spot.host)[d] -= need[d] * count;
    forLimitsOn(spot, [&](std::size_t at) { left_[at] -= need[kCardsDimension] * count; });
  }

  /// How many times `part` goes into `whole`, in every dimension.
  static std::int64_t timesWithin(std::span<const std::int64_t> part, std::span<const std::int64_t> whole) {
    // Most hosts are ruled out before any division.
    for (std::size_t d = 0; d < part.size(); ++d) {
      if (part[d] > whole[d]) return 0;
    }
    std::int64_t count = kMaxRoom;
    for (std::size_t d = 0; d < part.size(); ++d) {
      if (static_cast<__int128_t>(part[d]) * count > whole[d]) count = whole[d] / part[d];
    }
    return count;
  }

 private:
  struct Range {
    std::uint32_t begin = 0;
    std::uint32_t size = 0;
  };

  // The limits of the sets that include the spot's.
  void forLimitsOn(const Spot& spot, const auto& visit) const {
    if (spot.kinds == 0) return;
    const Range range = limits_[spot.host];
    for (std::uint32_t set = spot.kinds; set < range.size; set = (set + 1) | spot.kinds) visit(range.begin + set);
  }

  std::size_t dimensions_;
  /// Each host's dimensions, and after them all the kind limits.
  std::vector<std::int64_t> left_;
  std::vector<Range> limits_;
};

/// Work that may still be done, in looks at one host. It is not time, so an answer is the same on every machine.
struct Budget {
  std::int64_t steps = 0;

  void spend(std::size_t count) { steps -= static_cast<std::int64_t>(count); }
  [[nodiscard]] bool isSpent() const { return steps < 0; }
};

}  // namespace gpumuster::fit
