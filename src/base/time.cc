#include "base/time.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>

#include "base/text.h"

namespace gpumuster {
namespace {

class SystemClock final : public Clock {
 public:
  [[nodiscard]] Instant now() const override { return std::chrono::floor<Duration>(std::chrono::steady_clock::now()); }
  [[nodiscard]] WallTime wallTime() const override {
    return std::chrono::floor<Duration>(std::chrono::system_clock::now());
  }
};

struct Unit {
  std::string_view suffix;
  Duration length;
};
constexpr std::array<Unit, 5> kUnits{{{"d", 24h}, {"h", 1h}, {"ms", 1ms}, {"m", 1min}, {"s", 1s}}};

// RFC 3339's years have four digits. An offset or a leap second can lead out of them.
constexpr WallTime kEarliestTime = std::chrono::sys_days(0y / 1 / 1);
constexpr WallTime kLatestTime = std::chrono::sys_days(10000y / 1 / 1) - 1ms;

}  // namespace

const Clock& systemClock() {
  static const SystemClock clock;
  return clock;
}

Result<Duration> parseDuration(std::string_view text) {
  double milliseconds = 0;
  std::string_view rest = text;
  while (!rest.empty() && isDigit(rest.front())) {
    double count = 0;
    const auto number = std::from_chars(rest.data(), rest.data() + rest.size(), count, std::chars_format::fixed);
    const auto tail = rest.substr(static_cast<std::size_t>(number.ptr - rest.data()));
    const auto* unit = std::ranges::find_if(kUnits, [&](const Unit& u) { return tail.starts_with(u.suffix); });
    if (number.ec != std::errc() || unit == kUnits.end()) break;
    milliseconds += count * static_cast<double>(unit->length.count());
    rest = tail.substr(unit->suffix.size());
  }
  if (!rest.empty() || milliseconds < 1 || milliseconds > static_cast<double>(Duration(365 * 24h).count())) {
    return invalid("'{}' is not a duration between 1ms and 365d; write it like 500ms, 60s or 1m30s", text);
  }
  return Duration(static_cast<Duration::rep>(milliseconds));
}

std::string formatDuration(Duration duration) {
  if (duration >= 48h) return fmt::format("{}d", duration / 24h);
  if (duration >= 2h) return fmt::format("{}h", duration / 1h);
  if (duration >= 2min) return fmt::format("{}m", duration / 1min);
  if (duration >= 1s || duration <= 0s) return fmt::format("{}s", std::max(duration, 0ms) / 1s);
  return fmt::format("{}ms", duration.count());
}

std::optional<WallTime> parseTimestamp(std::string_view text) {
  const std::string terminated(text);
  std::tm parts{};
  const char* rest = strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  const std::chrono::year_month_day date = std::chrono::year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday;
  if (rest == nullptr || !date.ok()) return std::nullopt;
  Duration fraction{0};
  if (*rest == '.') {
    Duration place = 100ms;
    for (++rest; isDigit(*rest); ++rest, place /= 10) fraction += place * (*rest - '0');
  }
  std::tm zone{};
  rest = strptime(rest, "%z", &zone);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  const WallTime time(std::chrono::seconds(timegm(&parts) - zone.tm_gmtoff) + fraction);
  return time >= kEarliestTime && time <= kLatestTime ? std::optional(time) : std::nullopt;
}

std::string secondText(WallTime time) { return formatTimestamp(time).substr(0, 19) + 'Z'; }

std::string formatTimestamp(WallTime time) {
  time = std::clamp(time, kEarliestTime, kLatestTime);
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  const std::time_t seconds = whole.time_since_epoch().count();
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}000Z", parts.tm_year + 1900, parts.tm_mon + 1,
                     parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec, (time - whole).count());
}

}  // namespace gpumuster
