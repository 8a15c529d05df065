#pragma once

#include <string>

#include "views/roll_call.h"

namespace gpumuster::views {

/// The little that the web page's map needs of every node with GPUs, as JSON on one line.
std::string renderMap(const Picture& picture);

}  // namespace gpumuster::views
