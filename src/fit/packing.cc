#include "fit/packing.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "fit/bounds.h"
#include "fit/search.h"

namespace gpumuster::fit {
namespace {

// Items that are alike become one, so that the search does not try them in each other's places.
struct Merged {
  std::vector<Item> items;
  std::vector<std::vector<std::size_t>> members;
};

Merged mergeAlike(const std::vector<Item>& items) {
  // Items with GPUs and large items first, as the greedy pass wants them.
  std::vector<std::size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) { return items[a].need > items[b].need; });

  Merged merged;
  std::map<std::tuple<std::vector<std::int64_t>, std::int64_t, const Options*, ShareSolver::Wish>, std::size_t> indexOf;
  for (const std::size_t index : order) {
    Item item = items[index];
    if (item.options->size() == 1) item.batches *= std::exchange(item.count, 1);
    const auto [known, isNew] =
        indexOf.try_emplace({item.need, item.count, item.options, item.shares}, merged.items.size());
    if (isNew) {
      merged.items.push_back(std::move(item));
      merged.members.emplace_back();
    } else {
      merged.items[known->second].batches += item.batches;
    }
    merged.members[known->second].push_back(index);
  }
  return merged;
}

// In the order of the options, each member's batches stay whole.
std::vector<Allocation> shareOut(std::vector<Allocation> allocations, const Merged& merged,
                                 const std::vector<Item>& items) {
  std::ranges::stable_sort(allocations, {}, [](const Allocation& one) { return std::pair(one.item, one.option); });
  std::vector<Allocation> shares;
  auto next = allocations.begin();
  for (const auto& members : merged.members) {
    for (const std::size_t member : members) {
      for (std::int64_t left = items[member].count * items[member].batches; left > 0;) {
        const std::int64_t count = std::min(left, next->count);
        shares.push_back({member, next->option, next->candidate, count});
        left -= count;
        if ((next->count -= count) == 0) ++next;
      }
    }
  }
  return shares;
}

// Most items are easy. So only those that a greedy pass failed on are searched, the rest are added greedily, and any
// that then fail join the search. If the searched ones cannot be placed, neither can all.
Packing packDistinct(const Bins& empty, const std::vector<Item>& items, Budget& budget) {
  std::vector<std::size_t> hard;
  std::vector<bool> isHard(items.size());
  while (true) {
    Bins bins = empty;
    budget.spend(empty.hosts() / 4);
    std::vector<Allocation> allocations;
    if (!hard.empty()) {
      std::vector<Item> searched;
      for (const std::size_t index : hard) searched.push_back(items[index]);
      const auto fits = searchAll(searched, bins, allocations, budget);
      if (fits != true) return {fits, {}, hard};
      for (Allocation& allocation : allocations) allocation.item = hard[allocation.item];
    }

    const std::size_t searchedCount = hard.size();
    for (std::size_t index = 0; index < items.size(); ++index) {
      if (isHard[index] || placeGreedily(items[index], index, bins, allocations, budget)) continue;
      if (allocations.empty() && items[index].batches == 1) return {false, {}, {index}};
      isHard[index] = true;
      hard.push_back(index);
    }
    if (hard.size() == searchedCount) return {true, std::move(allocations)};
    if (searchedCount == 0) {
      if (auto conflict = Bounds(items).refute(empty, 0, true, budget); !conflict.empty())
        return {false, {}, std::move(conflict)};
    }
    if (budget.isSpent()) return {};
  }
}

}  // namespace

Packing pack(const Bins& bins, const std::vector<Item>& items, Budget& budget) {
  const Merged merged = mergeAlike(items);
  Packing packing = packDistinct(bins, merged.items, budget);
  if (packing.fits == true) packing.allocations = shareOut(std::move(packing.allocations), merged, items);
  std::vector<std::size_t> conflict;
  for (const std::size_t index : packing.conflict)
    conflict.insert(conflict.end(), merged.members[index].begin(), merged.members[index].end());
  std::ranges::sort(conflict);
  packing.conflict = std::move(conflict);
  return packing;
}

}  // namespace gpumuster::fit
