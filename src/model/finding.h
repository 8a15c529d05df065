#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpumuster {

enum class Severity : std::uint8_t { Info, Warning, Failed };

constexpr std::string_view severityName(Severity severity) {
  return severity == Severity::Info ? "info" : severity == Severity::Warning ? "warning" : "failed";
}

/// Something amiss, with the evidence and the next step. What it is not about stays empty.
struct Finding {
  /// Stable.
  std::string code;
  Severity severity = Severity::Warning;
  std::string node;
  std::string gpu;
  std::string namespaceName;
  std::string pod;
  std::string summary;
  std::vector<std::string> evidence;
  std::string action;

  bool operator==(const Finding&) const = default;
};

}  // namespace gpumuster
