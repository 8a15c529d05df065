#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpumuster {

/// Cards that a workload accepts, in Akash's terms. Empty text, and the model "*", stand for any.
struct GpuChoice {
  std::string vendor;
  std::string model;
  std::string ram;
  std::string interface;

  /// From an attribute's key, such as vendor/nvidia/model/a100/ram/80Gi/interface/sxm.
  static std::optional<GpuChoice> parse(std::string_view key);
  [[nodiscard]] bool isAnyModel() const { return model.empty() || model == "*"; }
  /// Whether a card that is described the same way, with nothing left open, is among these.
  [[nodiscard]] bool accepts(const GpuChoice& card) const;
  /// "nvidia a100 80Gi sxm", "any nvidia".
  [[nodiscard]] std::string text() const;
  auto operator<=>(const GpuChoice&) const = default;
};

}  // namespace gpumuster
