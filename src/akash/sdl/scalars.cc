#include "akash/sdl/scalars.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/text.h"

namespace gpumuster::sdl {
namespace {

constexpr std::string_view kSizePrefixes = "kmgtpe";
constexpr std::string_view kDecimalCharacters = "0123456789.";
constexpr std::size_t kChainDecimals = 18;

std::optional<double> parseDouble(std::string_view text) {
  if (text.starts_with('+') && !text.substr(1).starts_with('-')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<double> yamlNumber(std::string_view text, bool zeroMeansOctal) {
  const std::string_view digits = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  const int base = digits.starts_with("0x") ? 16 : digits.starts_with("0o") ? 8 : digits.starts_with("0b") ? 2 : 0;
  const auto whole = base != 0                                   ? parseInteger(digits.substr(2), base)
                     : zeroMeansOctal && digits.starts_with('0') ? parseInteger(digits, 8)
                                                                 : std::nullopt;
  if (whole && *whole >= 0) return static_cast<double>(text.starts_with('-') ? -*whole : *whole);
  return parseDouble(text);
}

std::optional<std::int64_t> truncated(std::optional<double> value, double factor) {
  if (!value || *value < 0 || *value * factor >= 0x1p63) return std::nullopt;
  return static_cast<std::int64_t>(*value * factor);
}

// The decimal at the start of the text, and what follows it.
std::pair<std::string_view, std::string_view> splitNumber(std::string_view text) {
  const std::size_t end = std::min(text.find_first_not_of(kDecimalCharacters), text.size());
  return {text.substr(0, end), text.substr(end)};
}

bool isLetters(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return isAlphanumeric(c) && !isDigit(c); });
}

std::int64_t power(std::int64_t base, std::size_t exponent) {
  std::int64_t result = 1;
  while (exponent-- > 0) result *= base;
  return result;
}

// Exact for up to 18 decimal places, and 18 digits that count.
std::optional<std::int64_t> multiplyRoundingUp(std::string_view decimal, std::int64_t factor) {
  const auto [whole, rest] = cut(decimal, ".");
  std::string_view fraction = cut(rest, ".").first;
  while (fraction.ends_with('0')) fraction.remove_suffix(1);
  const auto digits = parseInteger(fmt::format("0{}{}", whole, fraction));
  if (!digits || fraction.size() > kChainDecimals) return std::nullopt;
  const __int128_t divisor = power(10, fraction.size());
  const __int128_t result = (static_cast<__int128_t>(*digits) * factor + divisor - 1) / divisor;
  if (result > std::numeric_limits<std::int64_t>::max()) return std::nullopt;
  return static_cast<std::int64_t>(result);
}

bool isDate(std::string_view text) {
  const bool begins = text.size() >= 10 && isDigits(text.substr(0, 4)) && text[4] == '-' &&
                      isDigits(text.substr(5, 2)) && text[7] == '-' && isDigits(text.substr(8, 2));
  return begins && (text.size() == 10 || (contains("Tt ", text.substr(10, 1)) && std::ranges::count(text, ':') >= 2 &&
                                          text.find_first_not_of("0123456789:.+-Z ", 11) == std::string_view::npos));
}

}  // namespace

std::optional<double> goNumber(std::string_view text) {
  std::string bare(text);
  if (!text.starts_with('_')) std::erase(bare, '_');
  return yamlNumber(bare, true);
}

std::optional<double> jsNumber(std::string_view text) {
  return text.starts_with("+.") || text.starts_with("-.") ? std::nullopt : yamlNumber(text, false);
}

std::optional<bool> coreBoolean(std::string_view text) {
  if (isAmong(std::array{"true", "True", "TRUE"}, text)) return true;
  if (isAmong(std::array{"false", "False", "FALSE"}, text)) return false;
  return std::nullopt;
}

bool isJsString(const yaml::Node& node) {
  if (node.kind != yaml::Node::Kind::Scalar) return false;
  return node.quoted || !(jsNumber(node.text) || coreBoolean(node.text) || isDate(node.text) ||
                          isAmong(std::array{".inf", "-.inf", ".nan"}, lowerCase(node.text)));
}

std::string jsText(const yaml::Node& node) {
  if (node.isNull()) return "null";
  if (node.kind == yaml::Node::Kind::Mapping) return "[object Object]";
  if (node.kind == yaml::Node::Kind::Sequence) {
    std::vector<std::string> items;
    for (const auto& item : node.children) items.push_back(item.isNull() ? "" : jsText(item));
    return join(items, ",");
  }
  if (node.quoted) return node.text;
  if (coreBoolean(node.text)) return lowerCase(node.text);
  const auto number = jsNumber(node.text);
  if (!number) return node.text;
  // The shortest digits that read back as this double, which for the largest has 309.
  std::array<char, 400> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), *number + 0.0, std::chars_format::fixed).ptr};
}

std::optional<std::int64_t> goMillicores(std::string_view text) {
  if (!text.ends_with('m')) return truncated(parseDouble(text), 1000);
  text.remove_suffix(1);
  return isDigits(text) ? parseInteger(text) : std::nullopt;
}

std::optional<std::int64_t> tsMillicores(std::string_view text) {
  const auto [number, unit] = splitNumber(text);
  const auto [whole, fraction] = cut(number, ".");
  if (!isDigits(whole) || (contains(number, ".") && !isDigits(fraction)) || !isLetters(unit)) return std::nullopt;
  return multiplyRoundingUp(number, lowerCase(unit) == "m" ? 1 : 1000);
}

std::optional<std::int64_t> goBytes(std::string_view text) {
  const bool binary = text.ends_with('i');
  const std::size_t suffixSize = binary ? 2 : 1;
  const std::size_t index = text.size() < suffixSize
                                ? std::string_view::npos
                                : std::string_view(binary ? "KMGTPE" : "kMGTPE").find(text[text.size() - suffixSize]);
  if (index == std::string_view::npos) return truncated(parseDouble(text), 1);
  text.remove_suffix(suffixSize);
  return truncated(parseDouble(text), static_cast<double>(power(binary ? 1024 : 1000, index + 1)));
}

std::optional<std::int64_t> tsBytes(std::string_view text) {
  const std::string lower = lowerCase(text);
  const auto [number, unit] = splitNumber(lower);
  if (number.empty() || unit.empty() || !isLetters(unit)) return std::nullopt;
  // Only a suffix of exactly two letters is binary, so that GiB is decimal. An unknown one means bytes.
  const std::size_t index = kSizePrefixes.find(unit[0]);
  return multiplyRoundingUp(
      number, index == std::string_view::npos ? 1 : power(unit.substr(1) == "i" ? 1024 : 1000, index + 1));
}

std::optional<std::string> respelledSize(std::string_view text) {
  const std::string lower = lowerCase(text);
  const auto [number, unit] = splitNumber(lower);
  if (!parseDouble(number) || unit.empty() || !contains(kSizePrefixes, unit.substr(0, 1))) return std::nullopt;
  const char prefix = static_cast<char>(unit[0] - 'a' + 'A');
  if (unit.substr(1) == "i" || unit.substr(1) == "ib") return fmt::format("{}{}i", number, prefix);
  if (unit.size() == 1 || unit.substr(1) == "b") return fmt::format("{}{}", number, prefix == 'K' ? 'k' : prefix);
  return std::nullopt;
}

std::optional<std::string> chainDecimal(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  auto [whole, fraction] = cut(text, ".");
  if (!isDigits(whole) || (contains(text, ".") && !isDigits(fraction)) || fraction.size() > kChainDecimals)
    return std::nullopt;
  whole.remove_prefix(std::min(whole.find_first_not_of('0'), whole.size() - 1));
  return fmt::format("{}.{:0<{}}", whole, fraction, kChainDecimals);
}

bool isPositiveGoDuration(std::string_view text) {
  constexpr auto kNanoseconds = std::to_array<std::pair<std::string_view, double>>({{"ns", 1},
                                                                                    {"us", 1e3},
                                                                                    {"\u00b5s", 1e3},
                                                                                    {"\u03bcs", 1e3},
                                                                                    {"ms", 1e6},
                                                                                    {"s", 1e9},
                                                                                    {"m", 60e9},
                                                                                    {"h", 3600e9}});
  if (text.starts_with('+')) text.remove_prefix(1);
  double total = 0;
  while (!text.empty()) {
    const auto [number, rest] = splitNumber(text);
    const std::string_view name = rest.substr(0, rest.find_first_of(kDecimalCharacters));
    const auto* unit = std::ranges::find(kNanoseconds, name, [](const auto& entry) { return entry.first; });
    const auto count = parseDouble(number);
    if (!count || unit == kNanoseconds.end()) return false;
    total += *count * unit->second;
    text = rest.substr(name.size());
  }
  return total >= 1 && total < 0x1p63;
}

std::optional<std::int64_t> tsMilliseconds(std::string_view text) {
  const auto [number, unit] = splitNumber(text);
  const std::int64_t factor = unit.empty() || unit == "ms" ? 1
                              : unit == "s"                ? 1000
                              : unit == "m"                ? 60'000
                              : unit == "h"                ? 3'600'000
                                                           : 0;
  return isDigits(number) && factor != 0 ? multiplyRoundingUp(number, factor) : std::nullopt;
}

}  // namespace gpumuster::sdl
