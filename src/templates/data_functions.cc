#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "templates/functions.h"

namespace gpumuster::templates {
namespace {

using List = Value::List;

// Sprig's arithmetic takes anything, and what is no number counts as zero. As in Go's source, "0x1f" is hex and "017"
// octal.
std::int64_t toNumber(const Value& value) {
  if (value.isNumber()) return value.number();
  if (!value.isText()) return !value.isList() && !value.isMap() && value.isTrue() ? 1 : 0;
  const auto [whole, fraction] = cut(value.text(), ".");
  const std::string_view text = trim(fraction, "0").empty() ? whole : value.text();
  if (text.starts_with("0x")) return parseInteger(text.substr(2), 16).value_or(0);
  return parseInteger(text, text.starts_with('0') ? 8 : 10).value_or(0);
}

// The step works on 128 bits, so that the result wraps as Go's does.
Value fold(Arguments arguments, __int128_t (*step)(__int128_t, __int128_t)) {
  std::int64_t result = toNumber(arguments[0]);
  for (const Value& next : arguments.subspan(1)) result = static_cast<std::int64_t>(step(result, toNumber(next)));
  return result;
}

__int128_t divisor(__int128_t number) {
  if (number == 0) throw Failure{"division by zero"};
  return number;
}

Value firstTrue(Arguments arguments) {
  const auto found = std::ranges::find_if(arguments, &Value::isTrue);
  return found == arguments.end() ? Value() : *found;
}

Value appended(Arguments a) {
  List list = a[0].list();
  list.push_back(a[1]);
  return list;
}

Value unique(Arguments a) {
  std::set<std::pair<std::string_view, std::string>> seen;
  List kept;
  for (const Value& item : a[0].list()) {
    if (seen.emplace(item.typeName(), item.printed()).second) kept.push_back(item);
  }
  return kept;
}

Value sorted(Arguments a) {
  std::multiset<std::string> texts;
  for (const Value& item : a[0].list()) texts.insert(item.printed());
  return List(texts.begin(), texts.end());
}

Value countUpTo(Arguments a) {
  if (a[0].number() > 10'000) throw Failure{"it counts to at most 10,000"};
  List numbers;
  for (std::int64_t number = 0; number < a[0].number(); ++number) numbers.emplace_back(number);
  return numbers;
}

Value makeMap(Arguments a) {
  Value::Map map;
  for (std::size_t i = 0; i < a.size(); i += 2) map[a[i].printed()] = i + 1 < a.size() ? a[i + 1] : std::string();
  return map;
}

// Storing a list or a map could close a cycle.
Value setEntry(Arguments a) {
  if (a[2].isList() || a[2].isMap()) throw Failure{"it stores only text, numbers and booleans"};
  a[0].map()[a[1].text()] = a[2];
  return a[0];
}

Value getEntry(Arguments a) {
  const auto found = a[0].map().find(a[1].text());
  return found == a[0].map().end() ? std::string() : found->second;
}

Value keysOf(Arguments a) {
  List keys;
  for (const auto& [key, value] : a[0].map()) keys.emplace_back(key);
  return keys;
}

constexpr auto kDataFunctions = std::to_array<Function>({
    {"add", 1, kAny, [](Arguments a) { return fold(a, [](__int128_t x, __int128_t y) { return x + y; }); }},
    {"add1", 1, 1, [](Arguments a) -> Value { return static_cast<std::int64_t>(__int128_t{toNumber(a[0])} + 1); }},
    {"sub", 2, 2, [](Arguments a) { return fold(a, [](__int128_t x, __int128_t y) { return x - y; }); }},
    {"mul", 1, kAny, [](Arguments a) { return fold(a, [](__int128_t x, __int128_t y) { return x * y; }); }},
    {"div", 2, 2, [](Arguments a) { return fold(a, [](__int128_t x, __int128_t y) { return x / divisor(y); }); }},
    {"mod", 2, 2, [](Arguments a) { return fold(a, [](__int128_t x, __int128_t y) { return x % divisor(y); }); }},
    {"max", 1, kAny, [](Arguments a) { return fold(a, [](__int128_t x, __int128_t y) { return std::max(x, y); }); }},
    {"min", 1, kAny, [](Arguments a) { return fold(a, [](__int128_t x, __int128_t y) { return std::min(x, y); }); }},
    {"atoi", 1, 1, [](Arguments a) -> Value { return parseInteger(a[0].text()).value_or(0); }},
    {"int", 1, 1, [](Arguments a) -> Value { return toNumber(a[0]); }},
    {"int64", 1, 1, [](Arguments a) -> Value { return toNumber(a[0]); }},

    {"coalesce", 0, kAny, firstTrue, true},
    {"default", 1, 2, [](Arguments a) { return a.back().isTrue() ? a.back() : a[0]; }, true},
    {"empty", 1, 1, [](Arguments a) -> Value { return !a[0].isTrue(); }, true},
    {"ternary", 3, 3, [](Arguments a) { return a[2].isTrue() ? a[0] : a[1]; }, true},

    {"append", 2, 2, appended},
    {"first", 1, 1, [](Arguments a) { return a[0].list().empty() ? Value() : a[0].list().front(); }, true},
    {"has", 2, 2, [](Arguments a) -> Value { return std::ranges::find(a[1].list(), a[0]) != a[1].list().end(); }},
    {"last", 1, 1, [](Arguments a) { return a[0].list().empty() ? Value() : a[0].list().back(); }, true},
    {"list", 0, kAny, [](Arguments a) -> Value { return List(a.begin(), a.end()); }},
    {"rest", 1, 1,
     [](Arguments a) -> Value { return List(a[0].list().begin() + (a[0].isTrue() ? 1 : 0), a[0].list().end()); }},
    {"sortAlpha", 1, 1, sorted},
    {"uniq", 1, 1, unique},
    {"until", 1, 1, countUpTo},

    {"dict", 0, kAny, makeMap},
    {"get", 2, 2, getEntry, true},
    {"hasKey", 2, 2, [](Arguments a) -> Value { return a[0].map().contains(a[1].text()); }, true},
    {"keys", 1, 1, keysOf},
    {"set", 3, 3, setEntry, true},
});

}  // namespace

std::span<const Function> dataFunctions() { return kDataFunctions; }

}  // namespace gpumuster::templates
