#include "fit/bounds.h"

#include <algorithm>
#include <numeric>

namespace gpumuster::fit {
namespace {

constexpr std::size_t kLastBit = 63;

std::uint64_t bitOf(std::size_t item) { return std::uint64_t{1} << std::min(item, kLastBit); }

std::vector<std::int64_t> alongOneDimension(std::size_t dimensions, std::size_t dimension, std::int64_t amount) {
  std::vector<std::int64_t> size(dimensions);
  size[dimension] = amount;
  return size;
}

}  // namespace

Bounds::Bounds(const std::vector<Item>& items) : items_(items) {
  const std::size_t dimensions = items.front().need.size();
  const std::size_t anchors = std::min(items.size(), kLastBit);
  // Amounts are counted in their greatest common unit, which rounds away what no replica could use.
  for (std::size_t d = 0; d < dimensions; ++d) {
    std::int64_t unit = 0;
    for (const Item& item : items) unit = std::gcd(unit, item.need[d]);
    addYardstick(alongOneDimension(dimensions, d, unit), items.size() - 1, false);
  }
  for (std::size_t index = anchors; index-- > 0;) addYardstick(items[index].need, index, false);
  for (std::size_t index = 0; index < anchors; ++index) {
    for (std::size_t d = 0; d < dimensions; ++d)
      addYardstick(alongOneDimension(dimensions, d, items[index].need[d]), index, true);
  }
}

void Bounds::addYardstick(std::vector<std::int64_t> size, std::size_t anchor, bool onlyIfThorough) {
  const bool isZero = std::ranges::max(size) == 0;
  if (isZero || std::ranges::find(yardsticks_, size, &Yardstick::size) != yardsticks_.end()) return;
  Yardstick yardstick{std::move(size), anchor, onlyIfThorough, 0, std::vector<__int128_t>(items_.size() + 1)};
  for (std::size_t index = items_.size(); index-- > 0;) {
    const Item& item = items_[index];
    const std::int64_t times = Bins::timesWithin(yardstick.size, item.need);
    if (times > 0) yardstick.holders |= bitOf(index);
    yardstick.timesFrom[index] =
        yardstick.timesFrom[index + 1] + static_cast<__int128_t>(times) * item.count * item.batches;
  }
  yardsticks_.push_back(std::move(yardstick));
}

bool Bounds::markUsable(const Bins& bins, std::size_t index, Budget& budget) {
  const Item& item = items_[index];
  std::int64_t batches = 0;
  for (const auto& candidates : *item.options) {
    budget.spend(candidates.size());
    std::int64_t total = 0;
    for (const Candidate& candidate : candidates) {
      const std::int64_t room = bins.room(item, candidate);
      if (room == 0) continue;
      total += room;
      if (usersOfHost_[candidate.host] == 0) usableHosts_.push_back(candidate.host);
      usersOfHost_[candidate.host] |= bitOf(index);
    }
    batches += total / item.count;
  }
  return batches >= item.batches;
}

std::vector<std::size_t> Bounds::refute(const Bins& bins, std::size_t first, bool thorough, Budget& budget) {
  usersOfHost_.resize(bins.hosts());
  for (const std::uint32_t host : usableHosts_) usersOfHost_[host] = 0;
  usableHosts_.clear();
  for (std::size_t index = first; index < items_.size(); ++index) {
    if (!markUsable(bins, index, budget)) return {index};
  }

  for (const Yardstick& yardstick : yardsticks_) {
    if (!thorough && (yardstick.onlyIfThorough || yardstick.anchor < first)) continue;
    __int128_t missing = yardstick.timesFrom[first];
    for (auto host = usableHosts_.begin(); host != usableHosts_.end() && missing > 0; ++host, budget.spend(1)) {
      if ((usersOfHost_[*host] & yardstick.holders) == 0) continue;
      const std::int64_t times = Bins::timesWithin(yardstick.size, bins.left(*host));
      // At the cap the true number is not known, so this proves nothing.
      missing = times == kMaxRoom ? 0 : missing - times;
    }
    if (missing <= 0) continue;
    std::vector<std::size_t> involved;
    for (std::size_t index = first; index < items_.size(); ++index) {
      if (yardstick.timesFrom[index] != yardstick.timesFrom[index + 1]) involved.push_back(index);
    }
    return involved;
  }
  if (bins.solver() == nullptr) return {};
  budget.spend(usableHosts_.size());
  return refuteShares(bins, first);
}

std::vector<std::size_t> Bounds::refuteShares(const Bins& bins, std::size_t first) const {
  std::vector<std::size_t> involved;
  long double missing = 0;
  for (std::size_t index = first; index < items_.size(); ++index) {
    const Item& item = items_[index];
    const auto bytes = static_cast<long double>(bins.solver()->leastBytes(item.shares));
    if (bytes > 0) involved.push_back(index);
    missing += bytes * static_cast<long double>(item.count) * static_cast<long double>(item.batches);
  }
  for (const std::uint32_t host : usableHosts_)
    missing -= static_cast<long double>(bins.solver()->bytesLeft(bins.shareState(host)));
  return missing > 0 ? involved : std::vector<std::size_t>();
}

}  // namespace gpumuster::fit
