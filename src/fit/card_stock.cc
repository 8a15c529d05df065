#include "fit/card_stock.h"

#include <algorithm>

namespace gpumuster::fit {
namespace {

// Far above any node, and far below where a sum could overflow.
constexpr std::int64_t kMaxSlots = std::int64_t{1} << 32;

}  // namespace

void CardStock::add(const CardPool& pool) {
  Account account;
  std::int64_t working = 0;
  for (const CardKind& one : pool.cards) {
    auto kind = std::ranges::find_if(
        kinds_, [&](const CardKind& known) { return known.card == one.card && known.standing == one.standing; });
    if (kind == kinds_.end() && kinds_.size() == kMaxKinds) continue;
    if (kind == kinds_.end()) kind = kinds_.insert(kind, {one.card, one.standing});
    ++kind->cards;
    ++working;
    account.kinds |= static_cast<KindSet>(1U << (kind - kinds_.begin()));
  }
  if (working == 0) return;

  const std::int64_t allocatable = std::min(pool.allocatable, kMaxSlots);
  const std::int64_t installed = std::ssize(pool.cards) + pool.failedCards;
  account.slotsPerCard = std::max<std::int64_t>((allocatable + installed - 1) / installed, 1);
  // What the kubelet has withdrawn could be any of them.
  account.taken.emplace_back(account.kinds, std::max<std::int64_t>(working * account.slotsPerCard - allocatable, 0));
  for (const auto& hold : pool.holds) {
    KindSet among = 0;
    for (std::size_t index = 0; index < kinds_.size(); ++index) {
      const auto accepts = [&](const GpuChoice& choice) { return choice.accepts(kinds_[index].card); };
      if (std::ranges::any_of(hold.choices, accepts)) among |= static_cast<KindSet>(1U << index);
    }
    among &= account.kinds;
    account.taken.emplace_back(among != 0 ? among : account.kinds, std::min(hold.count, kMaxSlots));
  }
  accounts_.push_back(std::move(account));
}

std::int64_t CardStock::freeAmong(KindSet set, Assumption assumption) const {
  std::int64_t total = 0;
  for (const Account& account : accounts_) {
    std::int64_t free = 0;
    for (std::size_t index = 0; index < kinds_.size(); ++index) {
      if (((set & account.kinds) >> index & 1) != 0) free += kinds_[index].cards * account.slotsPerCard;
    }
    for (const auto& [among, count] : account.taken) {
      if (assumption == Assumption::Sure ? (among & set) != 0 : (among & ~set) == 0) free -= count;
    }
    total += std::max<std::int64_t>(free, 0);
  }
  return total;
}

}  // namespace gpumuster::fit
