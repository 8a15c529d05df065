#pragma once

#include <string>

#include "views/roll_call.h"

namespace gpumuster::views {

/// Totals by the query's grouping.
std::string renderUsage(const Picture& picture, Format format);
/// The free GPUs that cannot be used, and why.
std::string renderStranded(const Picture& picture, Format format);

}  // namespace gpumuster::views
