#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace gpumuster::usage {

constexpr Duration kHour = 1h;
constexpr Duration kDay = 24h;
constexpr Duration kLongestPeriod = 5 * 366 * kDay;

/// It holds its start, and not its end.
struct Period {
  WallTime since;
  WallTime until;

  [[nodiscard]] Duration length() const { return until - since; }
  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(length()).count(); }
  /// Whether both ends are multiples of that since 1970.
  [[nodiscard]] bool isAlignedTo(Duration unit) const;
};

WallTime roundDown(WallTime time, Duration unit);
/// "2026-12-01 08:30", in UTC.
std::string minuteText(WallTime time);

/// As parseDuration(), and also weeks: "2w".
Result<Duration> parseSpan(std::string_view text);
/// Each end is a span before now, a date in UTC or an RFC 3339 time. The period ends now at the latest, which is also
/// what an empty `until` means. Both ends are whole seconds.
Result<Period> parsePeriod(std::string_view since, std::string_view until, WallTime now);

/// A part of a period that is read in one go, as windows of one length.
struct Stretch {
  Period period;
  Duration window;
  /// The recording rules have every hour of it.
  bool isRecorded = false;

  [[nodiscard]] std::int64_t windows() const { return period.length() / window; }
  /// Two smaller ones, cut at a whole hour; none if it is an hour or less.
  [[nodiscard]] std::vector<Stretch> halves() const;
};

/// Covers the period, oldest first. A window lies within an hour or, if it is recorded, within a `bucket`.
/// `recordedHours` holds the sorted starts of the hours that the rules have.
std::vector<Stretch> planStretches(const Period& period, Duration bucket, const std::vector<WallTime>& recordedHours);

}  // namespace gpumuster::usage
