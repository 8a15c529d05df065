#include "fit/search.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "fit/bounds.h"

namespace gpumuster::fit {
namespace {

// The items with only the candidates that have room, and the one with the least to spare first.
struct Narrowed {
  std::vector<Options> options;
  std::vector<Item> items;
  std::vector<std::size_t> originalIndex;
};

Narrowed narrow(const std::vector<Item>& items, const Bins& bins, Budget& budget) {
  Narrowed narrowed{std::vector<Options>(items.size()), {}, std::vector<std::size_t>(items.size())};
  std::vector<double> spare(items.size());
  for (std::size_t index = 0; index < items.size(); ++index) {
    for (const auto& candidates : *items[index].options) {
      budget.spend(candidates.size());
      auto& kept = narrowed.options[index].emplace_back();
      for (const Candidate& candidate : candidates) {
        const std::int64_t room = bins.room(items[index], candidate);
        if (room > 0) kept.push_back(candidate);
        spare[index] += static_cast<double>(room);
      }
    }
  }
  std::iota(narrowed.originalIndex.begin(), narrowed.originalIndex.end(), 0);
  std::ranges::stable_sort(narrowed.originalIndex, [&](std::size_t a, std::size_t b) {
    return std::tie(spare[a], items[b].need) < std::tie(spare[b], items[a].need);
  });
  for (const std::size_t index : narrowed.originalIndex)
    narrowed.items.emplace_back(items[index]).options = &narrowed.options[index];
  return narrowed;
}

// Hosts get one number if every item may use them in the same way.
std::vector<std::uint32_t> classifyHosts(const std::vector<Item>& items, const Bins& bins) {
  std::vector<std::uint32_t> classes(bins.hosts());
  std::uint32_t last = 0;
  for (const Item& item : items) {
    for (const auto& candidates : *item.options) {
      std::map<std::pair<std::uint32_t, std::uint16_t>, std::uint32_t> split;
      for (const Candidate& candidate : candidates) {
        std::uint32_t& within = split[{classes[candidate.host], candidate.cards}];
        if (within == 0 || bins.hasKindLimits(candidate.host)) within = ++last;
        classes[candidate.host] = within;
        if (bins.hasKindLimits(candidate.host)) within = 0;
      }
    }
  }
  return classes;
}

class Search {
 public:
  Search(const std::vector<Item>& items, Bins& bins, std::vector<Allocation>& allocations, Budget& budget)
      : items_(items),
        bins_(bins),
        allocations_(allocations),
        budget_(budget),
        bounds_(items),
        classes_(classifyHosts(items, bins)) {}

  bool placeFrom(std::size_t index) {
    if (index == items_.size()) return true;
    return !budget_.isSpent() && bounds_.refute(bins_, index, index == 0, budget_).empty() &&
           placeBatches(index, 0, items_[index].batches);
  }

 private:
  struct Slot {
    Candidate candidate;
    std::int64_t room = 0;
    /// Of this slot and those after it.
    std::int64_t roomFromHere = 0;
    bool isLikePrevious = false;
    std::int64_t taken = 0;
  };

  // The fullest first, which also puts hosts that are interchangeable side by side.
  std::vector<Slot> slotsFor(const Item& item, const std::vector<Candidate>& candidates) {
    budget_.spend(2 * candidates.size() + 1);
    std::vector<Slot> slots;
    for (const Candidate& candidate : candidates) {
      if (const std::int64_t room = bins_.room(item, candidate); room > 0) slots.push_back({candidate, room});
    }
    const auto compare = [&](const Slot& a, const Slot& b) {
      const auto leftA = bins_.left(a.candidate.host);
      const auto leftB = bins_.left(b.candidate.host);
      const auto order = std::lexicographical_compare_three_way(leftA.begin(), leftA.end(), leftB.begin(), leftB.end());
      return order != 0 ? order
                        : std::pair(classes_[a.candidate.host], bins_.shareState(a.candidate.host)) <=>
                              std::pair(classes_[b.candidate.host], bins_.shareState(b.candidate.host));
    };
    std::ranges::sort(slots, [&](const Slot& a, const Slot& b) {
      return compare(a, b) != 0 ? compare(a, b) < 0 : a.candidate.host < b.candidate.host;
    });
    std::int64_t total = 0;
    for (std::size_t i = slots.size(); i-- > 0;) {
      slots[i].roomFromHere = total += slots[i].room;
      slots[i].isLikePrevious = i > 0 && compare(slots[i - 1], slots[i]) == 0;
    }
    return slots;
  }

  // Gives each option from `firstOption` on some of the batches.
  bool placeBatches(std::size_t index, std::size_t firstOption, std::int64_t batches) {
    if (batches == 0) return placeFrom(index + 1);
    // Each level is a few frames of the stack.
    constexpr std::size_t kMaxDepth = 4000;
    if (depth_ == kMaxDepth) budget_.steps = -1;
    const Item& item = items_[index];
    for (std::size_t option = firstOption; option < item.options->size() && !budget_.isSpent(); ++option) {
      std::vector<Slot> slots = slotsFor(item, (*item.options)[option]);
      const std::int64_t most = slots.empty() ? 0 : std::min(batches, slots.front().roomFromHere / item.count);
      const std::int64_t fewest = option + 1 == item.options->size() ? batches : 1;
      for (std::int64_t here = most; here >= fewest && !budget_.isSpent(); --here) {
        ++depth_;
        const bool placed =
            distribute(item, slots, here * item.count, [&] { return placeBatches(index, option + 1, batches - here); });
        --depth_;
        if (!placed) continue;
        for (const Slot& slot : slots) {
          if (slot.taken > 0) allocations_.push_back({index, option, slot.candidate, slot.taken});
        }
        return true;
      }
    }
    return false;
  }

  // Goes through the ways to share out `count` among the slots, earlier slots as full as can be, until `rest` succeeds.
  // Of two slots that are alike the later never gets more. On failure all are empty again.
  bool distribute(const Item& item, std::vector<Slot>& slots, std::int64_t count, const auto& rest) {
    const auto change = [&](Slot& slot, std::int64_t by) {
      budget_.spend(1);
      bins_.take(item, slot.candidate, by);
      slot.taken += by;
      count -= by;
    };
    const auto roomFrom = [&](std::size_t at) { return at < slots.size() ? slots[at].roomFromHere : 0; };
    for (std::size_t at = 0;;) {
      for (; count > 0 && roomFrom(at) >= count; ++at) {
        change(slots[at], std::min({slots[at].room, count, slots[at].isLikePrevious ? slots[at - 1].taken : count}));
      }
      if (count == 0 && rest()) return true;
      // Back to the last slot that can pass one replica on.
      for (; at > 0 && (slots[at - 1].taken == 0 || roomFrom(at) <= count || budget_.isSpent()); --at)
        change(slots[at - 1], -slots[at - 1].taken);
      if (at == 0) return false;
      change(slots[at - 1], -1);
    }
  }

  const std::vector<Item>& items_;
  Bins& bins_;
  std::vector<Allocation>& allocations_;
  Budget& budget_;
  Bounds bounds_;
  const std::vector<std::uint32_t> classes_;
  std::size_t depth_ = 0;
};

void giveBack(const Item& item, Bins& bins, std::vector<Allocation>& allocations) {
  bins.take(item, allocations.back().candidate, -allocations.back().count);
  allocations.pop_back();
}

}  // namespace

bool placeGreedily(const Item& item, std::size_t index, Bins& bins, std::vector<Allocation>& allocations,
                   Budget& budget) {
  const std::size_t before = allocations.size();
  std::int64_t batches = item.batches;
  for (std::size_t option = 0; option < item.options->size() && batches > 0; ++option) {
    const auto& candidates = (*item.options)[option];
    std::int64_t total = 0;
    auto end = candidates.begin();
    for (; end != candidates.end() && total < batches * item.count; ++end) total += bins.room(item, *end);
    budget.spend(static_cast<std::size_t>(end - candidates.begin()));

    const std::int64_t here = std::min(batches, total / item.count);
    batches -= here;
    auto candidate = candidates.begin();
    for (std::int64_t left = here * item.count; left > 0; ++candidate) {
      const std::int64_t count = std::min(left, bins.room(item, *candidate));
      if (count == 0) continue;
      bins.take(item, *candidate, count);
      allocations.push_back({index, option, *candidate, count});
      left -= count;
    }
  }
  while (batches > 0 && allocations.size() > before) giveBack(item, bins, allocations);
  return batches == 0;
}

std::optional<bool> searchAll(const std::vector<Item>& items, Bins& bins, std::vector<Allocation>& allocations,
                              Budget& budget) {
  const Narrowed narrowed = narrow(items, bins, budget);
  std::vector<Allocation> found;
  // A greedy pass in this better order often does, and costs no bounds.
  std::size_t placed = 0;
  while (placed < items.size() && placeGreedily(narrowed.items[placed], placed, bins, found, budget)) ++placed;
  if (placed < items.size()) {
    while (!found.empty()) giveBack(narrowed.items[found.back().item], bins, found);
    if (!Search(narrowed.items, bins, found, budget).placeFrom(0))
      return budget.isSpent() ? std::nullopt : std::optional(false);
  }
  for (Allocation& allocation : found) {
    allocation.item = narrowed.originalIndex[allocation.item];
    allocations.push_back(allocation);
  }
  return true;
}

}  // namespace gpumuster::fit
