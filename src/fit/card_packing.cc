#include "fit/card_packing.h"

#include <algorithm>
#include <span>
#include <tuple>

namespace gpumuster::fit {
namespace {

using ledger::Room;

// A table of copies by card exists exactly when no card has more than there are copies and the total is right.
bool holds(const std::vector<Room>& rooms, const CardLoad& load) {
  std::int64_t total = 0;
  for (const Room& room : rooms) total += room.times(*load.ask, load.copies);
  return total >= load.copies * load.ask->cards;
}

class CardSearch {
 public:
  CardSearch(std::vector<Room> rooms, std::vector<CardLoad> loads, Budget& budget)
      : rooms_(std::move(rooms)), loads_(std::move(loads)), budget_(budget) {}

  bool placeFrom(std::size_t index) {
    budget_.spend(rooms_.size() * (loads_.size() - index));
    const auto rest = std::span(loads_).subspan(index);
    if (!std::ranges::all_of(rest, [&](const CardLoad& load) { return holds(rooms_, load); }) || !hasMemoryFor(rest))
      return false;
    if (rest.size() <= 1) return true;
    Step step{index};
    for (std::size_t card = 0; card < rooms_.size(); ++card) {
      step.most.push_back(rooms_[card].times(*rest.front().ask, rest.front().copies));
      step.isLikePrevious.push_back(card > 0 && areAlike(rooms_[card - 1], rooms_[card]));
    }
    return distribute(step, 0, rest.front().copies * rest.front().ask->cards, 0);
  }

 private:
  struct Step {
    std::size_t load;
    std::vector<std::int64_t> most;
    std::vector<bool> isLikePrevious;
  };

  [[nodiscard]] bool hasMemoryFor(std::span<const CardLoad> loads) const {
    __int128_t left = 0;
    for (const Room& room : rooms_) left += room.freeBytes;
    for (const CardLoad& load : loads) {
      std::int64_t least = ledger::kMaxCardBytes;
      for (const Room& room : rooms_) least = std::min(least, room.bytesFor(*load.ask));
      left -= static_cast<__int128_t>(least) * load.copies * load.ask->cards;
    }
    return left >= 0;
  }

  [[nodiscard]] bool areAlike(const Room& a, const Room& b) const {
    const auto key = [](const Room& room) {
      return std::tie(room.scheme, room.cardBytes, room.freeBytes, room.freeCores, room.slots, room.idle, room.layout);
    };
    const auto isServedAlike = [&](const CardLoad& load) {
      return a.times(*load.ask, load.copies) == b.times(*load.ask, load.copies) &&
             a.bytesFor(*load.ask) == b.bytesFor(*load.ask);
    };
    return key(a) == key(b) &&
           (a.registration == nullptr || a.registration->partitions == b.registration->partitions) &&
           std::ranges::all_of(loads_, isServedAlike);
  }

  // Of two cards that are alike, the later never gets more.
  bool distribute(const Step& step, std::size_t card, std::int64_t left, std::int64_t previous) {
    if (left == 0) return placeFrom(step.load + 1);
    if (card == rooms_.size()) return false;
    std::int64_t later = 0;
    for (std::size_t next = card + 1; next < rooms_.size(); ++next) later += step.most[next];
    const Room before = rooms_[card];
    for (std::int64_t here = std::min({step.most[card], left, step.isLikePrevious[card] ? previous : left});
         here >= std::max<std::int64_t>(left - later, 0) && !budget_.isSpent(); --here) {
      budget_.spend(1);
      rooms_[card].take(*loads_[step.load].ask, here);
      if (distribute(step, card + 1, left - here, here)) return true;
      rooms_[card] = before;
    }
    return false;
  }

  std::vector<Room> rooms_;
  const std::vector<CardLoad> loads_;
  Budget& budget_;
};

}  // namespace

std::int64_t copiesOn(const std::vector<Room>& rooms, const ledger::Ask& ask) {
  std::int64_t high = 0;
  for (const Room& room : rooms) high += room.times(ask, ledger::kMaxUnits);
  high /= ask.cards;
  std::int64_t low = ask.cards == 1 ? high : 0;
  while (low < high) {
    const std::int64_t middle = high - (high - low) / 2;
    holds(rooms, {&ask, middle}) ? low = middle : high = middle - 1;
  }
  return low;
}

std::optional<bool> packCards(std::vector<Room> rooms, std::vector<CardLoad> loads, Budget& budget) {
  // Each level is a frame of the stack.
  constexpr std::size_t kMaxDepth = 4000;
  if (loads.empty() || rooms.empty()) return loads.empty();
  if (rooms.size() * (loads.size() - 1) > kMaxDepth) return std::nullopt;
  // Those that reserve no compute go first, since a card with none left refuses them. Then the largest, which is also
  // what chooses a MIG geometry.
  std::ranges::stable_sort(loads, {}, [&](const CardLoad& load) {
    return std::tuple(load.ask->cores > 0, -rooms.front().bytesFor(*load.ask), -load.ask->cores);
  });
  std::ranges::stable_sort(rooms, {}, &Room::freeBytes);
  if (CardSearch(std::move(rooms), std::move(loads), budget).placeFrom(0)) return true;
  return budget.isSpent() ? std::nullopt : std::optional(false);
}

}  // namespace gpumuster::fit
