#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/pooled.h"
#include "base/quantity.h"

namespace gpumuster {

constexpr std::string_view kCpu = "cpu";
constexpr std::string_view kMemory = "memory";
constexpr std::string_view kEphemeralStorage = "ephemeral-storage";

/// A device's, such as nvidia.com/gpu.
constexpr bool isExtendedResource(std::string_view name) { return name.find('/') != std::string_view::npos; }

/// Amounts by resource name. A sorted vector, because every pod has one and it holds two or three entries.
class Resources {
 public:
  using Entry = std::pair<std::string, Quantity>;

  /// In any order. Of several with one name, the last stands.
  static Resources of(std::vector<Entry> entries);

  [[nodiscard]] std::optional<Quantity> find(std::string_view name) const;
  /// Zero if absent.
  Quantity operator[](std::string_view name) const { return find(name).value_or(Quantity()); }
  /// A new name moves all later ones, so build a long list with of().
  void set(std::string_view name, Quantity amount);

  /// These two cost the length of both lists, so do not sum many with them.
  Resources& operator+=(const Resources& other);
  /// Takes the amounts of `other` wherever it has one.
  void overlay(const Resources& other);

  /// Has it share its memory with all equal ones, for an object that is kept.
  void pool();

  [[nodiscard]] const Entry* begin() const { return amounts_ ? amounts_->data() : nullptr; }
  [[nodiscard]] const Entry* end() const { return amounts_ ? amounts_->data() + amounts_->size() : nullptr; }
  bool operator==(const Resources&) const = default;

 private:
  /// Null while there are none.
  Pooled<std::vector<Entry>> amounts_;
};

}  // namespace gpumuster
