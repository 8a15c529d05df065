#include "model/resources.h"

#include <algorithm>

namespace gpumuster {

std::optional<Quantity> Resources::find(std::string_view name) const {
  for (const auto& [key, amount] : *this) {
    if (key == name) return amount;
  }
  return std::nullopt;
}

void Resources::set(std::string_view name, Quantity amount) {
  auto& amounts = amounts_.edit();
  const auto at = std::ranges::find_if(amounts, [&](const Entry& entry) { return entry.first >= name; });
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
  for (const auto& [name, amount] : other) set(name, (*this)[name] + amount);
  return *this;
}

void Resources::raiseTo(const Resources& other) {
  for (const auto& [name, amount] : other) set(name, std::max((*this)[name], amount));
}

void Resources::overlay(const Resources& other) {
  for (const auto& [name, amount] : other) set(name, amount);
}

}  // namespace gpumuster
