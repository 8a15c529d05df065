#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace gpumuster {

/// A value that is held once however many objects have it, so that equal values are equal pointers. Equal values must
/// be given equal hashes. Thread-safe. A value is forgotten with its last holder.
template <class T>
std::shared_ptr<const T> intern(T value, std::size_t hash) {
  struct Pool {
    std::mutex mutex;
    /// A value leaves before it is destroyed, so the plain pointers can be read under the lock.
    std::unordered_multimap<std::size_t, std::pair<const T*, std::weak_ptr<const T>>> values;
  };
  // Each value shares the pool, which therefore outlasts them all.
  static const auto pool = std::make_shared<Pool>();
  const std::scoped_lock lock(pool->mutex);
  for (auto [entry, end] = pool->values.equal_range(hash); entry != end; ++entry) {
    if (auto held = *entry->second.first == value ? entry->second.second.lock() : nullptr) return held;
  }
  std::shared_ptr<const T> created(new T(std::move(value)), [owner = pool, hash](const T* released) {
    const std::unique_ptr<const T> storage(released);
    const std::scoped_lock releasing(owner->mutex);
    auto entry = owner->values.equal_range(hash).first;
    while (entry->second.first != released) ++entry;
    owner->values.erase(entry);
  });
  pool->values.emplace(hash, std::pair{created.get(), created});
  return created;
}

/// One hash of several values.
template <class... Values>
std::size_t hashOf(const Values&... values) {
  std::size_t hash = 0;
  ((hash = hash * 1'000'003 + std::hash<Values>()(values)), ...);
  return hash;
}

using SharedText = std::shared_ptr<const std::string>;

SharedText intern(std::string text);

}  // namespace gpumuster
