#include "fit/card_packing.h"

#include <algorithm>
#include <span>
#include <tuple>

namespace gpumuster::fit {
namespace {

using ledger::GpuHeadroom;

// A table of copies by card exists exactly when no card has more than there are copies and the total is right.
bool holds(const std::vector<GpuHeadroom>& headrooms, const CardLoad& load) {
  std::int64_t total = 0;
  for (const GpuHeadroom& card : headrooms) total += card.times(*load.request, load.copies);
  return total >= load.copies * load.request->cards;
}

class CardSearch {
 public:
  CardSearch(std::vector<GpuHeadroom> headrooms, std::vector<CardLoad> loads, Budget& budget)
      : headrooms_(std::move(headrooms)), loads_(std::move(loads)), budget_(budget) {}

  bool placeFrom(std::size_t index) {
    budget_.spend(headrooms_.size() * (loads_.size() - index));
    const auto rest = std::span(loads_).subspan(index);
    if (!std::ranges::all_of(rest, [&](const CardLoad& load) { return holds(headrooms_, load); }) ||
        !hasMemoryFor(rest))
      return false;
    if (rest.size() <= 1) return true;
    Step step{index};
    for (std::size_t card = 0; card < headrooms_.size(); ++card) {
      step.most.push_back(headrooms_[card].times(*rest.front().request, rest.front().copies));
      step.isLikePrevious.push_back(card > 0 && areAlike(headrooms_[card - 1], headrooms_[card]));
    }
    return distribute(step, 0, rest.front().copies * rest.front().request->cards, 0);
  }

 private:
  struct Step {
    std::size_t load;
    std::vector<std::int64_t> most;
    std::vector<bool> isLikePrevious;
  };

  [[nodiscard]] bool hasMemoryFor(std::span<const CardLoad> loads) const {
    __int128_t left = 0;
    for (const GpuHeadroom& card : headrooms_) left += card.freeBytes;
    for (const CardLoad& load : loads) {
      std::int64_t least = ledger::kMaxCardBytes;
      for (const GpuHeadroom& card : headrooms_) least = std::min(least, card.bytesFor(*load.request));
      left -= static_cast<__int128_t>(least) * load.copies * load.request->cards;
    }
    return left >= 0;
  }

  [[nodiscard]] bool areAlike(const GpuHeadroom& a, const GpuHeadroom& b) const {
    const auto key = [](const GpuHeadroom& card) {
      return std::tie(card.scheme, card.cardBytes, card.freeBytes, card.freeCores, card.slots, card.idle, card.layout);
    };
    const auto isServedAlike = [&](const CardLoad& load) {
      return a.times(*load.request, load.copies) == b.times(*load.request, load.copies) &&
             a.bytesFor(*load.request) == b.bytesFor(*load.request);
    };
    return key(a) == key(b) &&
           (a.registration == nullptr || a.registration->partitions == b.registration->partitions) &&
           std::ranges::all_of(loads_, isServedAlike);
  }

  // Of two cards that are alike, the later never gets more.
  bool distribute(const Step& step, std::size_t card, std::int64_t left, std::int64_t previous) {
    if (left == 0) return placeFrom(step.load + 1);
    if (card == headrooms_.size()) return false;
    std::int64_t later = 0;
    for (std::size_t next = card + 1; next < headrooms_.size(); ++next) later += step.most[next];
    const GpuHeadroom before = headrooms_[card];
    for (std::int64_t here = std::min({step.most[card], left, step.isLikePrevious[card] ? previous : left});
         here >= std::max<std::int64_t>(left - later, 0) && !budget_.isSpent(); --here) {
      budget_.spend(1);
      headrooms_[card].take(*loads_[step.load].request, here);
      if (distribute(step, card + 1, left - here, here)) return true;
      headrooms_[card] = before;
    }
    return false;
  }

  std::vector<GpuHeadroom> headrooms_;
  const std::vector<CardLoad> loads_;
  Budget& budget_;
};

}  // namespace

std::int64_t copiesOn(const std::vector<GpuHeadroom>& headrooms, const ledger::GpuRequest& request) {
  std::int64_t high = 0;
  for (const GpuHeadroom& card : headrooms) high += card.times(request, ledger::kMaxUnits);
  high /= request.cards;
  std::int64_t low = request.cards == 1 ? high : 0;
  while (low < high) {
    const std::int64_t middle = high - (high - low) / 2;
    holds(headrooms, {&request, middle}) ? low = middle : high = middle - 1;
  }
  return low;
}

std::optional<bool> packCards(std::vector<GpuHeadroom> headrooms, std::vector<CardLoad> loads, Budget& budget) {
  // Each level is a frame of the stack.
  constexpr std::size_t kMaxDepth = 4000;
  if (loads.empty() || headrooms.empty()) return loads.empty();
  if (headrooms.size() * (loads.size() - 1) > kMaxDepth) return std::nullopt;
  // Those that reserve no compute go first, since a card with none left refuses them. Then the largest, which is also
  // what chooses a MIG geometry.
  std::ranges::stable_sort(loads, {}, [&](const CardLoad& load) {
    return std::tuple(load.request->cores > 0, -headrooms.front().bytesFor(*load.request), -load.request->cores);
  });
  std::ranges::stable_sort(headrooms, {}, &GpuHeadroom::freeBytes);
  if (CardSearch(std::move(headrooms), std::move(loads), budget).placeFrom(0)) return true;
  return budget.isSpent() ? std::nullopt : std::optional(false);
}

}  // namespace gpumuster::fit
