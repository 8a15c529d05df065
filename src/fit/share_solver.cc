#include "fit/share_solver.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "fit/bins.h"

namespace gpumuster::fit {

ShareSolver::State ShareSolver::add(Cards cards, bool byName) {
  std::string key = join(cards.plain, " ");
  for (const ledger::Room& room : cards.rooms) {
    const std::array<std::int64_t, 9> numbers{static_cast<std::int64_t>(room.scheme),
                                              room.cardBytes,
                                              room.freeBytes,
                                              room.freeCores,
                                              room.slots,
                                              room.idle ? 1 : 0,
                                              static_cast<std::int64_t>(room.layout.taken),
                                              static_cast<std::int64_t>(room.layout.geometry.value_or(0)),
                                              room.registration != nullptr ? room.registration->unitBytes : 0};
    key.append(reinterpret_cast<const char*>(numbers.data()), sizeof numbers);
    if (room.registration == nullptr) continue;
    key.append(room.registration->type).append(1, '\n').append(room.registration->mode).append(1, '\n');
    if (byName || !room.registration->partitions.empty()) key.append(room.registration->id);
  }
  const auto [known, isNew] = cardsByKey_.try_emplace(std::move(key), cards_.size());
  if (isNew) cards_.push_back(std::move(cards));
  return intern(known->second, {});
}

ShareSolver::Wish ShareSolver::wishFor(const ledger::Asks& asks) {
  const auto index = static_cast<Wish>(std::ranges::find(wishes_, asks) - wishes_.begin());
  if (index == wishes_.size()) wishes_.push_back(asks);
  return index;
}

ShareSolver::State ShareSolver::intern(std::size_t cards, Loads loads) {
  const auto [known, isNew] =
      stateByContent_.try_emplace({cards, std::move(loads)}, static_cast<State>(states_.size()));
  if (isNew) states_.push_back(known->first);
  return known->second;
}

std::vector<const ledger::Ask*> ShareSolver::asksOn(State state, Wish wish) const {
  std::vector<const ledger::Ask*> asks;
  for (const ledger::Ask& ask : wishes_[wish]) {
    if (ask.scheme != ledger::Scheme::Whole || isAmong(cardsOf(state).plain, ask.resource)) asks.push_back(&ask);
  }
  return asks;
}

ShareSolver::State ShareSolver::after(State state, Wish wish, std::int64_t count) {
  // A state costs memory and time, far more than a look at a host.
  constexpr std::size_t kStepsPerState = 100;
  if (count == 0 || asksOn(state, wish).empty()) return state;
  if (budget_ != nullptr) budget_->spend(kStepsPerState);
  auto [cards, loads] = states_[state];
  if ((loads[wish] += count) == 0) loads.erase(wish);
  return intern(cards, std::move(loads));
}

std::int64_t ShareSolver::room(State state, Wish wish) {
  const auto known = rooms_.find({state, wish});
  return known != rooms_.end() ? known->second : rooms_[{state, wish}] = solve(state, wish);
}

std::int64_t ShareSolver::solve(State state, Wish wish) {
  constexpr std::int64_t kMaxStepsPerQuestion = 200'000;
  const auto asks = asksOn(state, wish);
  const auto& rooms = cardsOf(state).rooms;
  const Loads& placed = states_[state].second;
  std::int64_t high = kMaxRoom;
  for (const ledger::Ask* ask : asks) high = std::min(high, copiesOn(rooms, *ask));
  if (asks.empty() || (asks.size() == 1 && placed.empty())) return high;

  const std::int64_t granted =
      std::min(kMaxStepsPerQuestion, budget_ != nullptr ? budget_->steps : kMaxStepsPerQuestion);
  Budget budget{granted};
  std::int64_t low = 0;
  while (low < high) {
    const std::int64_t tried = std::min(2 * low + 1, high - (high - low) / 2);
    Loads all = placed;
    all[wish] += tried;
    std::vector<CardLoad> loads;
    for (const auto& [one, copies] : all) {
      for (const ledger::Ask* ask : asksOn(state, one)) loads.push_back({ask, copies});
    }
    const auto fits = packCards(rooms, std::move(loads), budget);
    if (!fits) doubtful_.emplace_back(state, wish);
    fits == true ? low = tried : high = tried - 1;
  }
  if (budget_ != nullptr) budget_->steps -= granted - budget.steps;
  return low;
}

__int128_t ShareSolver::leastBytes(Wish wish) const {
  __int128_t bytes = 0;
  for (const ledger::Ask& ask : wishes_[wish]) {
    if (ask.scheme != ledger::Scheme::Whole)
      bytes += static_cast<__int128_t>(ask.bytesOn(0, ask.unitBytes)) * ask.cards;
  }
  return bytes;
}

__int128_t ShareSolver::bytesLeft(State state) const {
  __int128_t left = 0;
  for (const ledger::Room& room : cardsOf(state).rooms) left += room.freeBytes;
  for (const auto& [wish, copies] : states_[state].second) left -= leastBytes(wish) * copies;
  return left;
}

void ShareSolver::begin(Budget* budget) {
  budget_ = budget;
  for (const auto& question : std::exchange(doubtful_, {})) rooms_.erase(question);
}

}  // namespace gpumuster::fit
