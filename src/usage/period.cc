#include "usage/period.h"

#include <algorithm>

#include "base/text.h"

namespace gpumuster::usage {
namespace {

// They keep a query of 10,000 cards below Prometheus's default of 50 million samples.
constexpr Duration kLongestRawStretch = kDay;
constexpr Duration kLongestRecordedStretch = 8 * kDay;

Result<WallTime> parseEnd(std::string_view name, std::string_view given, WallTime now) {
  const std::string text(trim(given));
  if (text.empty() || text == "now") return now;
  if (const auto span = parseSpan(text)) return now - *span;
  for (const char* rest : {"", "T00:00:00Z", "-01T00:00:00Z"}) {
    if (const auto time = parseTimestamp(text + rest)) return roundDown(*time, 1s);
  }
  const bool lacksZone = parseTimestamp(text + "Z") || parseTimestamp(text + ":00Z");
  return invalid("'{}' is not understood as {}{}; write it like 30d, 2026-12-01 or 2026-12-01T08:00:00+01:00",
                 printable(text, 80), name, lacksZone ? ", since it has no time zone" : "");
}

}  // namespace

bool Period::isAlignedTo(Duration unit) const {
  return roundDown(since, unit) == since && roundDown(until, unit) == until;
}

WallTime roundDown(WallTime time, Duration unit) { return time - time.time_since_epoch() % unit; }

std::string minuteText(WallTime time) { return formatTimestamp(time).substr(0, 16).replace(10, 1, " "); }

Result<Duration> parseSpan(std::string_view text) {
  const auto weeks = text.ends_with('w') ? parseInteger(text.substr(0, text.size() - 1)) : std::nullopt;
  return weeks > 0 && weeks <= 52 ? Duration(*weeks * 7 * kDay) : parseDuration(text);
}

Result<Period> parsePeriod(std::string_view since, std::string_view until, WallTime now) {
  now = roundDown(now, 1s);
  const WallTime first = roundDown(TRY(parseEnd("since", since, now)), 1s);
  const WallTime last = roundDown(TRY(parseEnd("until", until, now)), 1s);
  if (first >= now)
    return invalid("the period begins in the future: since is {}, and it is now {}", secondText(first),
                   secondText(now));
  if (first >= last)
    return invalid("the period is empty: since, {}, is not before until, {}", secondText(first), secondText(last));
  const Period period{first, std::min(last, now)};
  if (period.length() > kLongestPeriod || first < WallTime(kLongestPeriod))
    return invalid("a period may last five years at most, and begin no earlier than 1976");
  return period;
}

std::vector<Stretch> Stretch::halves() const {
  if (period.length() <= kHour) return {};
  const Duration unit = windows() > 1 ? window : kHour;
  const WallTime middle = period.since + period.length() / unit / 2 * unit;
  return {{{period.since, middle}, std::min(window, middle - period.since), isRecorded},
          {{middle, period.until}, std::min(window, period.until - middle), isRecorded}};
}

std::vector<Stretch> planStretches(const Period& period, Duration bucket, const std::vector<WallTime>& recordedHours) {
  const auto isRecordedAt = [&](WallTime hour) { return std::ranges::binary_search(recordedHours, hour); };
  std::vector<Stretch> stretches;
  for (WallTime at = period.since; at < period.until;) {
    const WallTime limit = std::min(roundDown(at, bucket) + bucket, period.until);
    Period window{at, std::min(roundDown(at, kHour) + kHour, limit)};
    const bool isRecorded = window.length() == kHour && isRecordedAt(at);
    while (isRecorded && window.until + kHour <= limit && isRecordedAt(window.until)) window.until += kHour;
    at = window.until;
    const Duration unit = isRecorded ? bucket : kHour;
    // Proxies move a range query to a multiple of its step, so only whole buckets are asked for together. Recorded
    // ones are then asked for a bucket later, which some servers refuse if that is in the future.
    const bool goesOn =
        !stretches.empty() && window.length() == unit && stretches.back().window == unit &&
        stretches.back().isRecorded == isRecorded && (!isRecorded || at + bucket <= period.until + kHour) &&
        at - stretches.back().period.since <= (isRecorded ? kLongestRecordedStretch : kLongestRawStretch);
    goesOn ? void(stretches.back().period.until = at) : stretches.push_back({window, window.length(), isRecorded});
  }
  return stretches;
}

}  // namespace gpumuster::usage
