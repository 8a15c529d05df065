#pragma once

#include <algorithm>
#include <string_view>

namespace gpumuster::health {

/// As much of a file as its kind is told by.
inline std::string_view headOf(std::string_view text) { return text.substr(0, 64 << 10); }

/// Takes the first line off `text`, and returns it without its line break.
inline std::string_view takeLine(std::string_view& text) {
  const std::size_t end = text.find('\n');
  std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

/// Whether some line of the head begins so, after any indentation. Text that is quoted inside JSON does not.
inline bool hasLineWith(std::string_view text, std::string_view start) {
  for (std::string_view rest = headOf(text); !rest.empty();) {
    const std::string_view line = takeLine(rest);
    if (line.substr(std::min(line.find_first_not_of(" \t"), line.size())).starts_with(start)) return true;
  }
  return false;
}

}  // namespace gpumuster::health
