#include "cel/functions.h"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace gpumuster::cel {
namespace {

// Null where the function is not known for these types.
using Outcome = std::optional<Result<Value>>;

template <class T>
Outcome valueOf(T content) {
  return Result<Value>(Value{std::move(content)});
}

template <class T>
Outcome valueOf(Result<T> result) {
  return result ? valueOf(std::move(*result)) : Result<Value>(result.error());
}

std::optional<double> realOf(const Value& value) {
  if (const auto* whole = value.as<std::int64_t>()) return static_cast<double>(*whole);
  return value.as<double>() != nullptr ? std::optional(*value.as<double>()) : std::nullopt;
}

template <class T>
std::optional<std::partial_ordering> orderAs(const Value& a, const Value& b) {
  if (a.as<T>() == nullptr || b.as<T>() == nullptr) return std::nullopt;
  return *a.as<T>() <=> *b.as<T>();
}

// Of what has operators for its order.
std::optional<std::partial_ordering> plainOrder(const Value& a, const Value& b) {
  for (const auto order : {orderAs<std::int64_t>, orderAs<std::string>, orderAs<bool>}) {
    if (const auto found = order(a, b)) return found;
  }
  return realOf(a) && realOf(b) ? std::optional(realOf(a) <=> realOf(b)) : std::nullopt;
}

// Of what has methods for it.
std::optional<std::partial_ordering> methodOrder(const Value& a, const Value& b) {
  if (a.as<Version>() != nullptr && b.as<Version>() != nullptr) return a.as<Version>()->compare(*b.as<Version>());
  return orderAs<Quantity>(a, b);
}

bool isCompound(const Value& value) {
  return value.as<std::vector<Value>>() != nullptr || value.as<Members>() != nullptr || value.as<Maybe>() != nullptr;
}

bool areEqual(const Value& a, const Value& b) {
  const auto order = plainOrder(a, b) ? plainOrder(a, b) : methodOrder(a, b);
  return order && std::is_eq(*order);
}

Outcome compare(std::string_view name, const Value& a, const Value& b) {
  if (isCompound(a)) return std::nullopt;
  if (const auto* list = b.as<std::vector<Value>>(); list != nullptr && name == "in")
    return valueOf(std::ranges::any_of(*list, [&](const Value& one) { return areEqual(a, one); }));
  if (isCompound(b)) return std::nullopt;
  if (name == "==" || name == "!=" || name == "includes") {
    // A quantity or a version refuses to be compared with anything else.
    if (!methodOrder(a, b) && methodOrder(a, a)) return Result<Value>(invalid("no such overload of {}", name));
    return valueOf(areEqual(a, b) == (name != "!="));
  }
  if (isAmong(std::array{"<", "<=", ">", ">="}, name)) {
    const auto order = plainOrder(a, b);
    if (!order) return Result<Value>(invalid("no such overload of {}", name));
    return valueOf(std::is_eq(*order) ? name.ends_with('=') : std::is_lt(*order) == name.starts_with('<'));
  }
  const auto order = methodOrder(a, b);
  if (!order) return std::nullopt;
  if (name == "isLessThan" || name == "isGreaterThan")
    return valueOf(name == "isLessThan" ? std::is_lt(*order) : std::is_gt(*order));
  return name == "compareTo" ? valueOf<std::int64_t>(std::is_lt(*order) ? -1 : std::is_gt(*order) ? 1 : 0) : Outcome();
}

Outcome calculate(std::string_view name, std::int64_t a, std::int64_t b) {
  if (name.size() != 1 || !contains("+-*/%", name)) return std::nullopt;
  if (b == 0 && contains("/%", name)) return Result<Value>(invalid("division by zero"));
  const __int128_t wide = a;
  const __int128_t result = name == "+"   ? wide + b
                            : name == "-" ? wide - b
                            : name == "*" ? wide * b
                            : name == "/" ? wide / b
                                          : wide % b;
  if (result > INT64_MAX || result < INT64_MIN) return Result<Value>(invalid("integer overflow"));
  return valueOf(static_cast<std::int64_t>(result));
}

Outcome ofTexts(std::string_view name, const std::string& text, const std::string& other) {
  constexpr std::size_t kMaxJoined = 1 << 16;
  if (name == "startsWith") return valueOf(text.starts_with(other));
  if (name == "endsWith") return valueOf(text.ends_with(other));
  if (name == "contains") return valueOf(contains(text, other));
  if (name == "+" && text.size() + other.size() <= kMaxJoined) return valueOf(text + other);
  if (name != "matches") return std::nullopt;
  // A selector meets every device in turn.
  thread_local std::unique_ptr<RE2> last;
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(1 << 18);
  if (!last || last->pattern() != other) last = std::make_unique<RE2>(other, options);
  return last->ok() ? valueOf(RE2::PartialMatch(text, *last)) : Outcome();
}

Outcome ofText(std::string_view name, std::string text) {
  if (name == "quantity") return valueOf(Quantity::parse(text));
  if (name == "semver") return valueOf(Version::parse(text));
  if (name == "isQuantity") return valueOf(Quantity::parse(text).has_value());
  if (name == "isSemver") return valueOf(Version::parse(text).has_value());
  if (name == "lowerAscii") return valueOf(lowerCase(text));
  if (name == "string") return valueOf(text);
  if (name == "trim") return valueOf(std::string(trim(text)));
  if (name == "size") return valueOf(std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; }));
  if (name == "int")
    return parseInteger(text) ? valueOf(parseInteger(text).value_or(0))
                              : Result<Value>(invalid("'{}' is no int", printable(text, 60)));
  if (name != "upperAscii") return std::nullopt;
  return valueOf(upperCase(text));
}

Outcome ofOne(std::string_view name, const Value& only) {
  if (const auto* text = only.as<std::string>()) return ofText(name, *text);
  if (const auto* flag = only.as<bool>(); flag != nullptr && name == "!") return valueOf(!*flag);
  if (const auto* list = only.as<std::vector<Value>>(); list != nullptr && name == "size")
    return valueOf(std::ssize(*list));
  if (const auto* whole = only.as<std::int64_t>()) {
    if (name == "string") return valueOf(std::to_string(*whole));
    return name == "-" ? calculate(name, 0, *whole) : name == "int" ? valueOf(*whole) : Outcome();
  }
  if (const auto* amount = only.as<Quantity>()) {
    const bool isWhole = Quantity::of(amount->whole()) == *amount;
    if (name == "asApproximateFloat") return valueOf(static_cast<double>(amount->milli()) / 1000);
    return name == "isInteger"              ? valueOf(isWhole)
           : name == "asInteger" && isWhole ? valueOf(amount->whole())
                                            : Outcome();
  }
  if (const auto* maybe = only.as<Maybe>()) {
    if (name == "hasValue") return valueOf(!maybe->held.empty());
    if (name == "value")
      return maybe->held.empty() ? Result<Value>(invalid("an optional has no value")) : maybe->held.front();
  }
  constexpr std::array<std::string_view, 3> kParts{"major", "minor", "patch"};
  const auto part = static_cast<std::size_t>(std::ranges::find(kParts, name) - kParts.begin());
  const auto* version = only.as<Version>();
  return version != nullptr && part < kParts.size() ? valueOf(version->numbers.at(part)) : Outcome();
}

Outcome ofTwo(std::string_view name, const Value& a, const Value& b) {
  if (const auto* maybe = a.as<Maybe>(); maybe != nullptr && name == "orValue")
    return Result<Value>(maybe->held.empty() ? b : maybe->held.front());
  if (Outcome compared = compare(name, a, b)) return compared;
  if (a.as<std::string>() != nullptr && b.as<std::string>() != nullptr)
    return ofTexts(name, *a.as<std::string>(), *b.as<std::string>());
  if (a.as<std::int64_t>() != nullptr && b.as<std::int64_t>() != nullptr)
    return calculate(name, *a.as<std::int64_t>(), *b.as<std::int64_t>());
  return std::nullopt;
}

}  // namespace

Result<Value> call(std::string_view name, std::span<const Value> arguments) {
  const Outcome outcome = arguments.size() == 1   ? ofOne(name, arguments[0])
                          : arguments.size() == 2 ? ofTwo(name, arguments[0], arguments[1])
                                                  : std::nullopt;
  return outcome.value_or(unavailable("this use of {} is not known to gpumuster", printable(name, 60)));
}

}  // namespace gpumuster::cel
