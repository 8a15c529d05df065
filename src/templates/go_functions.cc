#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "templates/functions.h"

namespace gpumuster::templates {
namespace {

std::int64_t lengthOf(const Value& value) {
  if (value.isText()) return std::ssize(value.text());
  return value.isMap() ? std::ssize(value.map()) : std::ssize(value.list());
}

// A key that a map lacks gives empty text, which is how templates ask for an optional attribute.
Value index(Arguments arguments) {
  Value found = arguments[0];
  for (const Value& key : arguments.subspan(1)) {
    if (found.isMap()) {
      const auto entry = found.map().find(key.text());
      found = entry == found.map().end() ? Value(std::string()) : Value(entry->second);
    } else if (key.number() < 0 || key.number() >= std::ssize(found.list())) {
      throw Failure{fmt::format("{} is outside a list of {}", key.number(), found.list().size())};
    } else {
      found = Value(found.list()[static_cast<std::size_t>(key.number())]);
    }
  }
  return found;
}

Value slice(Arguments arguments) {
  const Value& whole = arguments[0];
  const std::int64_t from = arguments.size() > 1 ? arguments[1].number() : 0;
  const std::int64_t to = arguments.size() > 2 ? arguments[2].number() : lengthOf(whole);
  if (from < 0 || from > to || to > lengthOf(whole)) throw Failure{fmt::format("{}:{} is out of range", from, to)};
  if (whole.isText()) return std::string(whole.text().begin() + from, whole.text().begin() + to);
  return Value::List(whole.list().begin() + from, whole.list().begin() + to);
}

void requireComparable(const Value& a, const Value& b) {
  if (!a.isSameType(b)) throw Failure{fmt::format("cannot compare {} with {}", a.typeName(), b.typeName())};
}

bool equalsAny(Arguments arguments) {
  return std::ranges::any_of(arguments.subspan(1), [&](const Value& other) {
    if (!arguments[0].isNil() && !other.isNil()) requireComparable(arguments[0], other);
    return arguments[0] == other;
  });
}

bool isLess(const Value& a, const Value& b) {
  requireComparable(a, b);
  return a.isText() ? a.text() < b.text() : a.number() < b.number();
}

// Go puts a space between two arguments when neither is text, and println between all.
std::string print(Arguments arguments, bool alwaysSpaced) {
  std::string text;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (i > 0 && (alwaysSpaced || (!arguments[i - 1].isText() && !arguments[i].isText()))) text += ' ';
    appendBounded(text, arguments[i].printed());
  }
  return text;
}

std::string formatVerb(char verb, const Value& value) {
  if (verb == 'd') return std::to_string(value.number());
  if (verb == 'x') return fmt::format("{:x}", value.number());
  if (verb == 'X') return fmt::format("{:X}", value.number());
  if (verb == 's') return value.text();
  if (verb == 'v' || verb == 't') return value.printed();
  if (verb == 'q') return '"' + value.text() + '"';
  throw Failure{fmt::format("the verb %{} is not supported", verb)};
}

// `options` is what stands between the percent sign and the verb: [-0][WIDTH][.PRECISION].
std::string formatOne(std::string_view options, char verb, const Value& value) {
  std::string text = formatVerb(verb, value);
  const auto [flagsAndWidth, precision] = cut(options, ".");
  const auto size = [](std::string_view digits) {
    return static_cast<std::size_t>(
        std::clamp<std::int64_t>(parseInteger(trim(digits, "-")).value_or(0), 0, kMaxTextBytes));
  };
  if (contains(options, ".") && value.isText()) text.resize(std::min(text.size(), size(precision)));
  const std::size_t padding = std::max(size(flagsAndWidth), text.size()) - text.size();
  if (options.starts_with('-')) return text.append(padding, ' ');
  if (!options.starts_with('0')) return text.insert(0, padding, ' ');
  return text.insert(value.isNumber() && value.number() < 0 ? 1 : 0, padding, '0');
}

Value printFormatted(Arguments arguments) {
  std::string text;
  std::size_t next = 1;
  for (std::string_view rest = arguments[0].text(); !rest.empty();) {
    const auto [literal, after] = cut(rest, "%");
    appendBounded(text, literal);
    if (literal.size() == rest.size()) break;
    const std::size_t verb = after.find_first_not_of("-.0123456789");
    if (verb == std::string_view::npos) throw Failure{"the format ends in the middle of a verb"};
    if (after[verb] != '%' && next == arguments.size()) throw Failure{"the format has more verbs than arguments"};
    appendBounded(text, after[verb] == '%' ? "%" : formatOne(after.substr(0, verb), after[verb], arguments[next++]));
    rest = after.substr(verb + 1);
  }
  if (next != arguments.size()) throw Failure{"the format has fewer verbs than arguments"};
  return text;
}

// `and` and `or` give the last argument that was evaluated; the renderer stops at the one that decides.
constexpr auto kGoFunctions = std::to_array<Function>({
    {"and", 1, kAny, [](Arguments a) { return a.back(); }, true},
    {"or", 1, kAny, [](Arguments a) { return a.back(); }, true},
    {"not", 1, 1, [](Arguments a) -> Value { return !a[0].isTrue(); }, true},
    {"len", 1, 1, [](Arguments a) -> Value { return lengthOf(a[0]); }, true},
    {"index", 1, kAny, index, true},
    {"slice", 1, 3, slice},
    {"eq", 2, kAny, [](Arguments a) -> Value { return equalsAny(a); }},
    {"ne", 2, 2, [](Arguments a) -> Value { return !equalsAny(a); }},
    {"lt", 2, 2, [](Arguments a) -> Value { return isLess(a[0], a[1]); }},
    {"le", 2, 2, [](Arguments a) -> Value { return !isLess(a[1], a[0]); }},
    {"gt", 2, 2, [](Arguments a) -> Value { return isLess(a[1], a[0]); }},
    {"ge", 2, 2, [](Arguments a) -> Value { return !isLess(a[0], a[1]); }},
    {"print", 0, kAny, [](Arguments a) -> Value { return print(a, false); }},
    {"println", 0, kAny, [](Arguments a) -> Value { return print(a, true) + '\n'; }},
    {"printf", 1, kAny, printFormatted},
});

}  // namespace

std::span<const Function> goFunctions() { return kGoFunctions; }

const Function* findFunction(std::string_view name) {
  for (const auto table : {goFunctions(), textFunctions(), dataFunctions()}) {
    if (const auto found = std::ranges::find(table, name, &Function::name); found != table.end()) return &*found;
  }
  return nullptr;
}

}  // namespace gpumuster::templates
