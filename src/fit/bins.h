#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "fit/card_stock.h"
#include "fit/share_solver.h"

// The packing problem in plain numbers.
namespace gpumuster::fit {

/// More replicas than any node is taken to hold, so that sums over a fleet cannot overflow.
constexpr std::int64_t kMaxRoom = std::int64_t{1} << 40;
/// The first dimension is Akash's GPUs.
constexpr std::size_t kCardsDimension = 0;

/// A host that an item may use.
struct Candidate {
  std::uint32_t host = 0;
  /// The kinds of card that it may take there, if those are not all of them.
  KindSet kinds = 0;
  /// How many cards of those kinds there are. One replica cannot have more, however they are shared.
  std::uint16_t cards = 0;
};

/// The candidates for each model of GPU that would do; a single list for an item without GPUs.
using Options = std::vector<std::vector<Candidate>>;

/// `batches` times `count` replicas. Each batch keeps to one of the options.
struct Item {
  std::vector<std::int64_t> need;
  std::int64_t count = 1;
  std::int64_t batches = 1;
  const Options* options = nullptr;
  ShareSolver::Wish shares = 0;
};

struct Allocation {
  std::size_t item = 0;
  std::size_t option = 0;
  Candidate candidate;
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

  /// The cards that an item may still take at the candidate.
  [[nodiscard]] std::int64_t cardsAt(const Candidate& candidate) const {
    std::int64_t cards = left(candidate.host)[kCardsDimension];
    forLimitsOn(candidate, [&](std::size_t at) { cards = std::min(cards, left_[at]); });
    return cards;
  }

  /// For a workload that shares cards: each host's state in the solver, which must outlive the bins.
  void setShares(ShareSolver& solver, std::vector<ShareSolver::State> states) {
    solver_ = &solver;
    shareStates_ = std::move(states);
  }
  /// Null for any other workload.
  [[nodiscard]] ShareSolver* solver() const { return solver_; }
  [[nodiscard]] ShareSolver::State shareState(std::size_t host) const {
    return shareStates_.empty() ? 0 : shareStates_[host];
  }

  /// How many more replicas fit there.
  [[nodiscard]] std::int64_t room(const Item& item, const Candidate& candidate) const {
    const std::int64_t cards = item.need[kCardsDimension];
    std::int64_t count = timesWithin(item.need, left(candidate.host));
    if (count > 0 && cards > 0) count = cards > candidate.cards ? 0 : std::min(count, cardsAt(candidate) / cards);
    return count == 0 || item.shares == 0
               ? count
               : std::min(count, solver_->headroom(shareStates_[candidate.host], item.shares));
  }

  /// A negative count gives back.
  void take(const Item& item, const Candidate& candidate, std::int64_t count) {
    for (std::size_t d = 0; d < dimensions_; ++d) left(candidate.host)[d] -= item.need[d] * count;
    forLimitsOn(candidate, [&](std::size_t at) { left_[at] -= item.need[kCardsDimension] * count; });
    if (item.shares != 0)
      shareStates_[candidate.host] = solver_->after(shareStates_[candidate.host], item.shares, count);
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

  // The limits of the sets that include the candidate's.
  void forLimitsOn(const Candidate& candidate, const auto& visit) const {
    if (candidate.kinds == 0) return;
    const Range range = limits_[candidate.host];
    for (std::uint32_t set = candidate.kinds; set < range.size; set = (set + 1) | candidate.kinds)
      visit(range.begin + set);
  }

  std::size_t dimensions_;
  /// Each host's dimensions, and after them all the kind limits.
  std::vector<std::int64_t> left_;
  std::vector<Range> limits_;
  ShareSolver* solver_ = nullptr;
  std::vector<ShareSolver::State> shareStates_;
};

}  // namespace gpumuster::fit
