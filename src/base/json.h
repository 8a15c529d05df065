#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/function_ref.h"

namespace gpumuster {

/// For writing small documents. Reading goes through base/json_reader.h.
using Json = nlohmann::ordered_json;

/// Never throws: invalid UTF-8 becomes U+FFFD. A negative indent gives one line.
std::string toJsonText(const Json& document, int indent = -1);
std::string toYamlText(const Json& document);

/// A list whose items become text as they are made, since the tree of a long one takes five times the memory.
struct LongList {
  const char* key;
  /// It need not be exact.
  std::size_t count;
  /// Calls its argument with each item.
  FunctionRef<void(FunctionRef<void(const Json&)>)> items;
};

/// As toJsonText() with a final newline, for an object whose members of those keys stand for the lists.
std::string toJsonText(const Json& document, int indent, std::initializer_list<LongList> lists);

/// What is not known is null.
inline Json orNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <class T>
Json orNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// A JSON array of `convert(item)` for each item.
template <class Range, class Convert>
Json jsonArray(const Range& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

}  // namespace gpumuster
