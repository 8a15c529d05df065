#include "model/akash_labels.h"

#include <fmt/core.h>

#include "base/text.h"

namespace gpumuster {

std::optional<AkashGpuLabel> AkashGpuLabel::parse(std::string_view key) {
  if (!key.starts_with(kAkashGpuPrefix)) return std::nullopt;
  const auto [vendor, rest] = cut(key.substr(kAkashGpuPrefix.size()), ".model.");
  const auto [withoutRam, ram] = cut(rest, ".ram.");
  const auto [model, interface] = cut(withoutRam, ".interface.");
  if (vendor.empty() || model.empty()) return std::nullopt;
  return AkashGpuLabel{std::string(vendor), std::string(model), std::string(ram), std::string(interface)};
}

std::string AkashGpuLabel::key() const {
  std::string text = fmt::format("{}{}.model.{}", kAkashGpuPrefix, vendor, model);
  if (!ram.empty()) text += ".ram." + ram;
  if (!interface.empty()) text += ".interface." + interface;
  return text;
}

bool isAkashLabel(std::string_view key) {
  return key == kAkashManagedLabel || key.starts_with(kAkashStoragePrefix) || key.starts_with(kAkashGpuPrefix);
}

std::string akashInterface(std::string_view interface) {
  const std::string lower = lowerCase(interface);
  return lower.starts_with("sxm") ? "sxm" : lower;
}

}  // namespace gpumuster
