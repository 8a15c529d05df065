#pragma once

#include <fmt/format.h>

#include <atomic>
#include <compare>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace gpumuster {

/// A name that many objects have, such as a node's, a card's or a model's. It reads as a const std::string, in a
/// quarter of the room: the text is held once, and is forgotten with its last holder. Making one from text takes a
/// lock, which copying and reading do not.
class Symbol {
 public:
  Symbol() = default;
  Symbol(std::string_view text);
  Symbol(const std::string& text) : Symbol(std::string_view(text)) {}
  Symbol(const char* text) : Symbol(std::string_view(text)) {}
  Symbol(const Symbol& other) : entry_(other.entry_) {
    if (entry_ != nullptr) entry_->holders.fetch_add(1, std::memory_order_relaxed);
  }
  Symbol(Symbol&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Symbol& operator=(Symbol other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Symbol() {
    if (entry_ != nullptr) release();
  }

  /// It lasts while this is unchanged.
  [[nodiscard]] const std::string& str() const { return entry_ != nullptr ? entry_->text : kEmpty; }
  operator const std::string&() const { return str(); }
  operator std::string_view() const { return str(); }
  [[nodiscard]] bool empty() const { return entry_ == nullptr; }
  [[nodiscard]] bool starts_with(std::string_view start) const { return str().starts_with(start); }
  void clear() { *this = Symbol(); }

  bool operator==(const Symbol&) const = default;
  std::strong_ordering operator<=>(const Symbol& other) const { return str() <=> other.str(); }
  template <std::convertible_to<std::string_view> Text>
  bool operator==(const Text& other) const {
    return str() == std::string_view(other);
  }
  template <std::convertible_to<std::string_view> Text>
  std::strong_ordering operator<=>(const Text& other) const {
    return std::string_view(str()) <=> std::string_view(other);
  }

 private:
  struct Entry {
    explicit Entry(std::string_view given) : text(given) {}

    std::string text;
    mutable std::atomic<std::size_t> holders = 0;
  };
  struct Pool;

  static Pool& pool();
  void release() noexcept;

  static inline const std::string kEmpty;
  const Entry* entry_ = nullptr;
};

template <class Json>
void to_json(Json& json, const Symbol& symbol) {
  json = symbol.str();
}

}  // namespace gpumuster

template <>
struct fmt::formatter<gpumuster::Symbol> : fmt::formatter<std::string_view> {};

template <>
struct std::hash<gpumuster::Symbol> : std::hash<std::string_view> {};

// The algorithms of std::ranges compare two types only if they have one in common.
template <std::convertible_to<std::string_view> Text, template <class> class A, template <class> class B>
  requires(!std::same_as<Text, gpumuster::Symbol>)
struct std::basic_common_reference<gpumuster::Symbol, Text, A, B> {
  using type = std::string_view;
};

template <std::convertible_to<std::string_view> Text, template <class> class A, template <class> class B>
  requires(!std::same_as<Text, gpumuster::Symbol>)
struct std::basic_common_reference<Text, gpumuster::Symbol, A, B> {
  using type = std::string_view;
};
