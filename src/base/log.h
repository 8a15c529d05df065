#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace gpumuster::log {

enum class Level : std::uint8_t { Info, Warning, Error };

/// From now on lines begin with the time, as a daemon's should; before, they read like a command's messages.
void showTimestamps();
/// Where lines go in place of standard error. Call it before any thread starts.
void divert(void (*receiver)(Level, std::string_view));
/// One line on standard error, with control characters made harmless.
void write(Level level, std::string_view message);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Warning, fmt::format(format, std::forward<Args>(args)...));
}

/// Logs a lasting problem once, however often and for however many subjects it recurs. Thread-safe.
class Problems {
 public:
  void raise(const std::string& subject, const std::string& message);
  /// Logs `recovery`, if there is one, when this ends the last problem with the subject's message.
  void clear(const std::string& subject, std::string_view recovery = {});

 private:
  [[nodiscard]] bool isRaised(const std::string& message) const;

  std::mutex mutex_;
  std::map<std::string, std::string> messageBySubject_;
};

}  // namespace gpumuster::log
