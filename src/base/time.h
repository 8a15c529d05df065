#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace gpumuster {

using namespace std::chrono_literals;

using Duration = std::chrono::milliseconds;
/// For deadlines and waits: it never jumps.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;
/// For times that are stored or shown.
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

/// The wait of a loop that has nothing to do until it is woken.
constexpr Duration kUntilWoken = 24h;

class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual Instant now() const = 0;
  [[nodiscard]] virtual WallTime wallTime() const = 0;
};

const Clock& systemClock();

/// Go's notation, such as "90s", "1m30s" or "0.5s"; from 1 ms to a year.
Result<Duration> parseDuration(std::string_view text);
/// Rounded down to one unit: "250ms", "90s", "12m", "3d".
std::string formatDuration(Duration duration);

/// RFC 3339.
std::optional<WallTime> parseTimestamp(std::string_view text);
/// RFC 3339 with the six decimals that Leases require.
std::string formatTimestamp(WallTime time);
/// For people: "2026-12-01T08:30:00Z".
std::string secondText(WallTime time);

}  // namespace gpumuster
