#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/yaml.h"

// How each of the makers' parsers reads a scalar. Each gives null where its parser fails, or the value would
// not fit in 63 bits.
namespace gpumuster::sdl {

/// A bare scalar's number, to yaml.v3 and to js-yaml. They differ on underscores and on a leading zero.
std::optional<double> goNumber(std::string_view text);
std::optional<double> jsNumber(std::string_view text);
/// true or false, in the spellings of YAML 1.2.
std::optional<bool> coreBoolean(std::string_view text);

/// Whether js-yaml takes the node for a string.
bool isJsString(const yaml::Node& node);
/// What JavaScript's String() makes of js-yaml's value.
std::string jsText(const yaml::Node& node);

/// Go multiplies doubles and truncates; TypeScript is exact and rounds up.
std::optional<std::int64_t> goMillicores(std::string_view text);
std::optional<std::int64_t> tsMillicores(std::string_view text);
std::optional<std::int64_t> goBytes(std::string_view text);
std::optional<std::int64_t> tsBytes(std::string_view text);
/// A size such as 4GB, 512mb or 1GiB with its suffix as Go spells it: 4G, 512M, 1Gi. Null for any other text.
std::optional<std::string> respelledSize(std::string_view text);

/// A decimal with 18 places, as the chain writes it. Null if it is malformed or negative, or has more.
std::optional<std::string> chainDecimal(std::string_view text);
/// Whether Go's time.ParseDuration makes more than zero of it.
bool isPositiveGoDuration(std::string_view text);
/// Digits, and perhaps ms, s, m or h.
std::optional<std::int64_t> tsMilliseconds(std::string_view text);

}  // namespace gpumuster::sdl
