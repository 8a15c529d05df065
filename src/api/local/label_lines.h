#pragma once

#include "labels/wanted.h"

namespace gpumuster::api {

/// Sorted key=value lines.
std::string renderLabelLines(const labels::Wanted& wanted);

}  // namespace gpumuster::api
