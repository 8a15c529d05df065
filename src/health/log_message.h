#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gpumuster::health {

/// What one message of a GPU's driver says. It points into the message.
struct LogMessage {
  enum class Type : std::uint8_t { Incident, Identity, DriverLoaded, Recovered, Boot };

  Type type = Type::Incident;
  std::string_view kind;
  /// As written.
  std::string_view address;
  std::int64_t code = 0;
  bool fatal = false;
  std::optional<std::int64_t> detail;
  std::string_view uuid;
  std::string_view pid;
  std::string_view processName;
  std::string_view unit;
};

/// Null for the many messages that say nothing about a GPU. The driver's own words must begin the message, so that no
/// text quoted in another can pass for them.
std::optional<LogMessage> readLogMessage(std::string_view message);

}  // namespace gpumuster::health
