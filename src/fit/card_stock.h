#pragma once

#include <cstdint>
#include <vector>

#include "model/gpu_choice.h"

namespace gpumuster::fit {

/// What is not known is taken against the workload in the one, and in its favour in the other. A workload fits if it
/// does so surely, and does not if it does not even possibly.
enum class Assumption : std::uint8_t { Sure, Possible };

/// A set of one node's kinds of card, a bit for each.
using KindSet = std::uint8_t;
constexpr std::size_t kMaxKinds = 6;

struct CardKind {
  enum class Standing : std::uint8_t { Offered, NotForLease, Unidentified };

  GpuChoice card;
  Standing standing = Standing::Offered;
  std::int64_t cards = 0;
  bool operator==(const CardKind&) const = default;
};

/// Cards that the kubelet hands out as one resource.
struct CardPool {
  /// Held by pods that ask for these; none for any.
  struct Hold {
    std::vector<GpuChoice> choices;
    std::int64_t count = 0;
  };

  /// Each working card, with a count of one.
  std::vector<CardKind> cards;
  /// Those that are lost, withheld or missing, and that the kubelet may still count.
  std::int64_t failedCards = 0;
  std::int64_t allocatable = 0;
  std::vector<Hold> holds;
};

/// One node's cards, with an account for each model.
///
/// The kubelet says how many cards are taken, but not which. So there is a limit for each set of kinds, on what the
/// replicas that accept only those kinds may take together. Cards can be found for all exactly when each limit holds.
class CardStock {
 public:
  /// Kinds beyond kMaxKinds are left out.
  void add(const CardPool& pool);

  [[nodiscard]] const std::vector<CardKind>& kinds() const { return kinds_; }
  [[nodiscard]] KindSet allKinds() const { return static_cast<KindSet>((1U << kinds_.size()) - 1); }
  [[nodiscard]] std::int64_t freeAmong(KindSet set, Assumption assumption) const;

 private:
  struct Account {
    KindSet kinds = 0;
    /// Above one where cards are shared or divided.
    std::int64_t slotsPerCard = 1;
    std::vector<std::pair<KindSet, std::int64_t>> taken;
  };

  std::vector<CardKind> kinds_;
  std::vector<Account> accounts_;
};

}  // namespace gpumuster::fit
