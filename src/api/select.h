#pragma once

#include "api/view.h"

namespace gpumuster::api {

/// The parameters of a selection, for a view of that subject. Its `free` is among them if `hasFree`.
std::vector<Parameter> selectionParameters(Subject subject, bool hasFree = false);
/// Those, and then the others.
std::vector<Parameter> operator+(std::vector<Parameter> first, const Parameter& next);
Parameter sortParameter();

/// Sets the context's selection by its arguments, and adds to its source what the reader must know of that. Fails with
/// NotFound for a name that nothing has, and with Invalid for a selector that cannot be read.
Result<> applySelection(Subject subject, ViewContext& context);

/// Without the "node/" that `-o name` puts before it.
inline std::string nodeNameIn(std::string_view typed) {
  return std::string(typed.starts_with("node/") ? typed.substr(5) : typed);
}

}  // namespace gpumuster::api
