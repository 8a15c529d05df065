#include "base/log.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>

#include "base/text.h"
#include "base/time.h"

namespace gpumuster::log {
namespace {

constexpr std::size_t kMaxLineBytes = 4096;

std::atomic<bool> timestamps = false;
void (*diverted)(Level, std::string_view) = nullptr;

}  // namespace

void showTimestamps() { timestamps = true; }

void divert(void (*receiver)(Level, std::string_view)) { diverted = receiver; }

// One call writes the whole line, so threads do not interleave. A logging library would cost the daemon half a MiB.
void write(Level level, std::string_view message) {
  if (diverted != nullptr) return diverted(level, message);
  constexpr std::array kNames{"info", "warning", "error"};
  // To the millisecond.
  const std::string time = timestamps ? formatTimestamp(systemClock().wallTime()).substr(0, 23) + "Z " : "";
  std::fputs(
      fmt::format("{}{}: {}\n", time, kNames.at(static_cast<std::size_t>(level)), printable(message, kMaxLineBytes))
          .c_str(),
      stderr);
}

void Problems::raise(const std::string& subject, const std::string& message) {
  const std::scoped_lock lock(mutex_);
  if (!isRaised(message)) write(Level::Warning, message);
  messageBySubject_[subject] = message;
}

void Problems::clear(const std::string& subject, std::string_view recovery) {
  const std::scoped_lock lock(mutex_);
  const auto cleared = messageBySubject_.extract(subject);
  if (cleared && !recovery.empty() && !isRaised(cleared.mapped())) write(Level::Info, recovery);
}

bool Problems::isRaised(const std::string& message) const {
  return std::ranges::any_of(messageBySubject_, [&](const auto& entry) { return entry.second == message; });
}

}  // namespace gpumuster::log
