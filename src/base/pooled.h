#pragma once

#include <optional>

#include "base/intern.h"

namespace gpumuster {

/// An optional value that, after pool(), shares its memory with all equal ones. Changing it makes it private again.
template <class T>
class Pooled {
 public:
  Pooled() = default;
  Pooled(T value) : value_(std::make_shared<T>(std::move(value))) {}
  Pooled(std::optional<T> value) : value_(value ? std::make_shared<T>(std::move(*value)) : nullptr) {}
  Pooled(const Pooled& other)
      : value_(other.isPooled_ || !other ? other.value_ : std::make_shared<T>(*other)), isPooled_(other.isPooled_) {}
  Pooled(Pooled&&) noexcept = default;
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): the copy is made first.
  Pooled& operator=(const Pooled& other) { return *this = Pooled(other); }
  Pooled& operator=(Pooled&&) noexcept = default;
  ~Pooled() = default;

  /// It must have a value. Equal values must be given equal hashes.
  void pool(std::size_t hash) {
    if (isPooled_) return;
    value_ = intern(std::move(edit()), hash);
    isPooled_ = true;
  }

  /// The value, which is made first if there is none.
  T& edit() {
    if (isPooled_ || !value_) *this = value_ ? *value_ : T();
    // Only what is pooled is const or shared.
    return const_cast<T&>(*value_);
  }

  explicit operator bool() const { return value_ != nullptr; }
  const T& operator*() const { return *value_; }
  const T* operator->() const { return value_.get(); }
  [[nodiscard]] std::optional<T> copy() const { return value_ ? std::optional(*value_) : std::nullopt; }

  bool operator==(const Pooled& other) const {
    return value_ == other.value_ || (value_ && other.value_ && *value_ == *other.value_);
  }

 private:
  std::shared_ptr<const T> value_;
  bool isPooled_ = false;
};

}  // namespace gpumuster
