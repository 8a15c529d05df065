#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpumuster {

constexpr bool isDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool isAlphanumeric(char c) { return isDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

struct CodePoint {
  char32_t value;
  std::size_t bytes;
};

/// Null if `text`, which must not be empty, does not begin with valid UTF-8.
std::optional<CodePoint> firstCodePoint(std::string_view text);

inline bool isDigits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

template <class Texts>
bool isAmong(const Texts& texts, std::string_view wanted) {
  for (const auto& text : texts) {
    if (wanted == text) return true;
  }
  return false;
}

/// Without those characters at either end; by default, white space and NUL.
std::string_view trim(std::string_view text, std::string_view characters = {" \t\r\n\0", 5});
std::string lowerCase(std::string_view text);
std::string upperCase(std::string_view text);

/// The non-empty parts between any of the separators, trimmed. They point into `text`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
/// The text before and after the first `separator`; the second part is empty if there is none.
std::pair<std::string_view, std::string_view> cut(std::string_view text, std::string_view separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// Null unless all of `text` is a number that fits.
std::optional<std::int64_t> parseInteger(std::string_view text, int base = 10);

/// The decimal number with which `text` begins, as in "43.5 W". Null for none, and for one that is not finite.
std::optional<double> leadingNumber(std::string_view text);

/// Valid UTF-8 of at most `maxBytes`, safe for terminals and logs: control characters, direction overrides and
/// broken sequences become '?'.
std::string printable(std::string_view text, std::size_t maxBytes = std::string::npos);

/// "a, b, c and 4 more".
std::string nameSome(const std::vector<std::string>& names, std::size_t most = 3);
/// "1 node", "2 nodes".
std::string counted(std::int64_t count, std::string_view noun);
/// "80Gi", "1.5Ti".
std::string formatBytes(std::int64_t bytes);

/// Exact, in the largest unit that divides it: "1536Mi", "4G", "1001".
std::string exactBytes(std::int64_t bytes);

/// The variable's value; empty if it is not set.
std::string environment(const char* name);

/// Appends `text`, which must be valid UTF-8, as a JSON string.
void appendJsonString(std::string_view text, std::string& out);

}  // namespace gpumuster
