#pragma once

#include <vector>

#include "fit/bins.h"

namespace gpumuster::fit {

/// Quick proofs that items cannot all be placed.
///
/// Take any vector as a yardstick. A replica that holds it n times takes up n of the times that its host holds it, so
/// the replicas cannot hold it more often than the hosts do. With one unit of a resource that compares totals; with a
/// replica's own size it counts pigeonholes.
class Bounds {
 public:
  /// The items must outlive it.
  explicit Bounds(const std::vector<Item>& items);

  /// Some of the items from `first` on that cannot be placed together; empty if no bound shows any. `thorough` tries
  /// more yardsticks.
  std::vector<std::size_t> refute(const Bins& bins, std::size_t first, bool thorough, Budget& budget);

 private:
  /// A bit for each item; those past the 63rd share the last.
  using ItemSet = std::uint64_t;

  struct Yardstick {
    std::vector<std::int64_t> size;
    /// The item whose size it is, or else the last.
    std::size_t anchor = 0;
    bool onlyIfThorough = false;
    ItemSet holders = 0;
    /// How often the items from each one on hold it.
    std::vector<__int128_t> timesFrom;
  };

  void addYardstick(std::vector<std::int64_t> size, std::size_t anchor, bool onlyIfThorough);
  /// Notes where the item has room, and says whether that is enough for it alone.
  bool markUsable(const Bins& bins, std::size_t index, Budget& budget);

  /// The items with shares, if the usable hosts have too little card memory for them together.
  [[nodiscard]] std::vector<std::size_t> refuteShares(const Bins& bins, std::size_t first) const;

  const std::vector<Item>& items_;
  std::vector<Yardstick> yardsticks_;
  std::vector<ItemSet> usersOfHost_;
  std::vector<std::uint32_t> usableHosts_;
};

}  // namespace gpumuster::fit
