#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/time.h"

namespace gpumuster::health {

/// One line of /dev/kmsg, dmesg, the journal or syslog, taken apart. It points into the line.
struct LogLine {
  std::string_view message;
  /// Its time as written; empty if it has none.
  std::string_view stamp;
  /// Of the journal and syslog.
  std::string_view host;
  /// Of /dev/kmsg, whose stamp is in microseconds.
  std::optional<std::int64_t> sequence;
  /// It says that something other than the kernel wrote it.
  bool isForeign = false;

  /// A time since the boot counts from 1970, and a date without a year is in 1972. Null if there is none.
  [[nodiscard]] std::optional<WallTime> time() const;
};

LogLine splitLogLine(std::string_view line);

/// Whether a LogLine's time is a real date.
constexpr bool isDate(WallTime time) { return time.time_since_epoch() > std::chrono::years(30); }

}  // namespace gpumuster::health
