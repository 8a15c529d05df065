#pragma once

#include <span>
#include <string_view>

#include "templates/value.h"

namespace gpumuster::templates {

using Arguments = std::span<const Value>;

/// As the most arguments that a function takes.
constexpr std::size_t kAny = SIZE_MAX;

struct Function {
  std::string_view name;
  std::size_t fewestArguments;
  std::size_t mostArguments;
  Value (*call)(Arguments);
  /// It looks at one element only, so the size of its arguments costs no time.
  bool isLookup = false;
};

/// Null for a name that is not supported.
const Function* findFunction(std::string_view name);

/// Go's own functions; and sprig's, for text, and for numbers, lists and maps.
std::span<const Function> goFunctions();
std::span<const Function> textFunctions();
std::span<const Function> dataFunctions();

}  // namespace gpumuster::templates
