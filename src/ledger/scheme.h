#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gpumuster::ledger {

/// A way in which cards are handed to pods. The first five are the device plugins'.
enum class Scheme : std::uint8_t {
  Whole,
  TimeSlicing,
  Mps,
  Mig,
  Partition,
  VolcanoVgpu,
  VolcanoGpushare,
  Hami,
  Kai,
  Dra
};

constexpr std::string_view schemeName(Scheme scheme) {
  constexpr std::array kNames{"whole",        "time-slicing",     "mps",  "mig", "partition",
                              "volcano-vgpu", "volcano-gpushare", "hami", "kai", "dra"};
  return kNames.at(static_cast<std::size_t>(scheme));
}

constexpr bool isDevicePlugin(Scheme scheme) { return scheme <= Scheme::Partition; }

constexpr std::int64_t kMebibyte = 1 << 20;
constexpr std::string_view kNvidiaGpu = "nvidia.com/gpu";

// Far above any hardware, and far below where a product or sum could overflow.
constexpr std::int64_t kMaxCardBytes = std::int64_t{1} << 44;
constexpr std::int64_t kMaxUnits = 1 << 16;
constexpr std::int64_t kMaxMemoryFactor = 1 << 16;

/// Shares that differ by less are equal, so that three thirds make a whole.
constexpr double kTolerance = 1e-6;

}  // namespace gpumuster::ledger
