#include "model/resources.h"

#include <algorithm>
#include <functional>
#include <iterator>

namespace gpumuster {

Resources Resources::of(std::vector<Entry> entries) {
  // The API server's are in order already.
  if (std::ranges::adjacent_find(entries, std::greater_equal(), &Entry::first) != entries.end()) {
    std::ranges::reverse(entries);
    std::ranges::stable_sort(entries, {}, &Entry::first);
    entries.erase(std::ranges::unique(entries, {}, &Entry::first).begin(), entries.end());
  }
  Resources resources;
  if (!entries.empty()) resources.amounts_ = std::move(entries);
  return resources;
}

std::optional<Quantity> Resources::find(std::string_view name) const {
  const Entry* at = std::ranges::lower_bound(*this, name, std::less(), &Entry::first);
  return at != end() && at->first == name ? std::optional(at->second) : std::nullopt;
}

void Resources::set(std::string_view name, Quantity amount) {
  auto& amounts = amounts_.edit();
  const auto at = std::ranges::lower_bound(amounts, name, std::less(), &Entry::first);
  if (at != amounts.end() && at->first == name) {
    at->second = amount;
  } else {
    amounts.emplace(at, name, amount);
  }
}

void Resources::pool() {
  std::size_t hash = 0;
  for (const auto& [name, amount] : *this) hash = hashOf(hash, name, amount.milli());
  if (amounts_) amounts_.pool(hash);
}

Resources& Resources::operator+=(const Resources& other) {
  std::vector<Entry> sums(other.begin(), other.end());
  for (auto& [name, amount] : sums) amount += (*this)[name];
  overlay(of(std::move(sums)));
  return *this;
}

void Resources::overlay(const Resources& other) {
  if (other.begin() == other.end()) return;
  std::vector<Entry> merged;
  std::ranges::set_union(other, *this, std::back_inserter(merged), {}, &Entry::first, &Entry::first);
  amounts_ = std::move(merged);
}

}  // namespace gpumuster
