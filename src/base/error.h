#pragma once

#include <fmt/core.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <tl/expected.hpp>
#include <type_traits>
#include <utility>

namespace gpumuster {

enum class ErrorKind : std::uint8_t {
  Invalid,       // The input or configuration is wrong; trying again will not help.
  Unavailable,   // Something could not be reached or read just now.
  Unconfigured,  // No cluster is configured.
  Denied,        // The credentials were refused, or lack a permission.
  NotFound,
  Conflict,   // Someone else changed the object first.
  Expired,    // The server no longer has the version that was asked for.
  Throttled,  // The server asked for a pause.
};

/// An expected failure. The message names the cause and, where there is one, the cure.
struct Error {
  ErrorKind kind = ErrorKind::Unavailable;
  std::string message;
  std::chrono::seconds retryAfter{0};
  /// Of the API server's refusal, if it is one.
  int httpStatus = 0;

  /// The same error, as "where: message".
  [[nodiscard]] Error in(std::string_view where) const {
    return {kind, fmt::format("{}: {}", where, message), retryAfter, httpStatus};
  }
  /// The same error, as "message; advice".
  [[nodiscard]] Error withAdvice(std::string_view advice) const {
    return {kind, fmt::format("{}; {}", message, advice), retryAfter, httpStatus};
  }
};

template <class... Args>
Error invalid(fmt::format_string<Args...> format, Args&&... args) {
  return {ErrorKind::Invalid, fmt::format(format, std::forward<Args>(args)...)};
}

template <class... Args>
Error unavailable(fmt::format_string<Args...> format, Args&&... args) {
  return {ErrorKind::Unavailable, fmt::format(format, std::forward<Args>(args)...)};
}

inline std::string errnoText(int code) { return std::generic_category().message(code); }

template <class T = void>
class [[nodiscard]] Result : public tl::expected<T, Error> {
 public:
  using tl::expected<T, Error>::expected;
  Result() = default;
  Result(Error error) : tl::expected<T, Error>(tl::unexpect, std::move(error)) {}

  /// This result, with any error prefixed by where it happened.
  Result in(std::string_view where) && {
    if (!*this) return this->error().in(where);
    return std::move(*this);
  }

  /// The value, which must be present.
  T take() && {
    if constexpr (!std::is_void_v<T>) return std::move(**this);
  }
};

}  // namespace gpumuster

/// Yields the value of a Result, or returns its error from the enclosing function. Do not nest it, or put it in braces
/// after a member that owns memory: returning from there leaks that member.
#define TRY(...)                                 \
  __extension__({                                \
    auto tried = (__VA_ARGS__);                  \
    if (!tried) return std::move(tried.error()); \
    std::move(tried).take();                     \
  })
