#include "base/symbol.h"

#include <mutex>
#include <unordered_set>

namespace gpumuster {

struct Symbol::Pool {
  struct ByText {
    using is_transparent = void;
    static std::string_view textOf(std::string_view text) { return text; }
    static std::string_view textOf(const Entry& entry) { return entry.text; }
    std::size_t operator()(const auto& one) const { return std::hash<std::string_view>()(textOf(one)); }
    bool operator()(const auto& a, const auto& b) const { return textOf(a) == textOf(b); }
  };

  std::mutex mutex;
  std::unordered_set<Entry, ByText, ByText> entries;
};

// It is never destroyed, since static objects hold symbols.
Symbol::Pool& Symbol::pool() {
  static Pool& only = *new Pool;
  return only;
}

Symbol::Symbol(std::string_view text) {
  if (text.empty()) return;
  Pool& all = pool();
  const std::scoped_lock lock(all.mutex);
  const auto found = all.entries.find(text);
  entry_ = &*(found != all.entries.end() ? found : all.entries.emplace(text).first);
  entry_->holders.fetch_add(1, std::memory_order_relaxed);
}

// The last holder leaves only under the lock, so an entry that is found there always has one.
void Symbol::release() noexcept {
  for (std::size_t holders = entry_->holders.load(std::memory_order_relaxed); holders > 1;) {
    if (entry_->holders.compare_exchange_weak(holders, holders - 1, std::memory_order_release)) return;
  }
  Pool& all = pool();
  const std::scoped_lock lock(all.mutex);
  if (entry_->holders.fetch_sub(1, std::memory_order_acq_rel) == 1) all.entries.erase(all.entries.find(*entry_));
}

}  // namespace gpumuster
