#include "health/nvml_codes.h"

#include <fmt/format.h>

#include <array>

namespace gpumuster::health {

std::vector<std::string> clockReasonNames(double mask) {
  constexpr std::array kNames{
      "idle",          "application clocks",        "software power cap",        "hardware slowdown",
      "sync boost",    "software thermal slowdown", "hardware thermal slowdown", "hardware power brake",
      "display clocks"};
  std::vector<std::string> names;
  for (std::size_t bit = 0; bit < 64; ++bit) {
    if ((maskOf(mask) >> bit & 1) != 0)
      names.push_back(bit < kNames.size() ? kNames.at(bit) : fmt::format("{:#x}", 1ULL << bit));
  }
  return names;
}

}  // namespace gpumuster::health
