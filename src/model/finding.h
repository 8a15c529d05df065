#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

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
  /// The rest is for health.
  std::string pciAddress;
  std::optional<std::int64_t> xid;
  std::optional<std::int64_t> sxid;
  std::optional<WallTime> since;
  /// "namespace/name" of those on the card, and of those on the node whose cards are not known.
  std::vector<std::string> pods;
  std::vector<std::string> possiblePods;

  bool operator==(const Finding&) const = default;
};

}  // namespace gpumuster
