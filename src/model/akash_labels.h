#pragma once

#include <optional>
#include <string>
#include <string_view>

// The spelling of Akash's node labels.
namespace gpumuster {

constexpr std::string_view kAkashManagedLabel = "akash.network";
constexpr std::string_view kAkashStoragePrefix = "akash.network/capabilities.storage.class.";
constexpr std::string_view kAkashGpuPrefix = "akash.network/capabilities.gpu.vendor.";

/// Whether the key has one of Akash's three forms.
bool isAkashLabel(std::string_view key);

/// The classes of persistent storage that Akash leases.
constexpr bool isAkashStorageClass(std::string_view name) {
  return name == "default" || name == "beta1" || name == "beta2" || name == "beta3";
}

/// A label that counts cards: of a model, or of a model with one memory size or one interface.
struct AkashGpuLabel {
  std::string vendor;
  std::string model;
  /// At most one of these two is set.
  std::string ram;
  std::string interface;

  static std::optional<AkashGpuLabel> parse(std::string_view key);
  [[nodiscard]] std::string key() const;
};

/// A catalog's interface as labels spell it: "SXM5" is "sxm", and "PCIe" is "pcie".
std::string akashInterface(std::string_view interface);

}  // namespace gpumuster
