#pragma once

#include <deque>
#include <map>
#include <vector>

#include "fit/card_packing.h"

namespace gpumuster::fit {

/// Says how many more replicas the shared cards of a host hold.
///
/// Which card a replica gets is never fixed: a host's state is only which replicas it has, and each question is a
/// small packing problem of its own. So the search over hosts stays complete. Equal states have one number.
class ShareSolver {
 public:
  using State = std::uint32_t;
  /// One replica's requests. Zero stands for none.
  using Wish = std::uint32_t;

  struct Cards {
    std::vector<ledger::GpuHeadroom> headrooms;
    /// The vendors' plain resources that come out of these cards too, and not only out of the kubelet's count.
    std::vector<std::string> plain;
  };

  /// `byName`: some request names cards, so that no two are alike.
  State add(Cards cards, bool byName);
  Wish wishFor(const ledger::GpuRequests& requests);

  [[nodiscard]] const Cards& cardsOf(State state) const { return cards_[states_[state].first]; }
  /// The requests that the host's shared cards have to serve.
  [[nodiscard]] std::vector<const ledger::GpuRequest*> requestsOn(State state, Wish wish) const;
  /// A negative count gives back.
  State after(State state, Wish wish, std::int64_t count);
  /// The same question always gets the same answer between two calls of begin().
  std::int64_t headroom(State state, Wish wish);

  /// The least memory that a replica takes on any card, and what a host has left by that measure.
  [[nodiscard]] __int128_t leastBytes(Wish wish) const;
  [[nodiscard]] __int128_t bytesLeft(State state) const;

  /// From now on the work is charged to `budget`, if there is one.
  void begin(Budget* budget);
  /// Some answer since then may have been too low, so a refusal proves nothing.
  [[nodiscard]] bool gaveUp() const { return !doubtful_.empty(); }

 private:
  using Loads = std::map<Wish, std::int64_t>;

  State intern(std::size_t cards, Loads loads);
  std::int64_t solve(State state, Wish wish);

  std::deque<Cards> cards_;
  std::map<std::string, std::size_t> cardsByKey_;
  std::deque<ledger::GpuRequests> wishes_{1};
  std::vector<std::pair<std::size_t, Loads>> states_;
  std::map<std::pair<std::size_t, Loads>, State> stateByContent_;
  std::map<std::pair<State, Wish>, std::int64_t> headrooms_;
  std::vector<std::pair<State, Wish>> doubtful_;
  Budget* budget_ = nullptr;
};

}  // namespace gpumuster::fit
