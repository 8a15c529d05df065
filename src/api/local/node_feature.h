#pragma once

#include <string>

#include "labels/labeller.h"

namespace gpumuster::api {

/// A NodeFeature object, as JSON.
std::string renderNodeFeature(const std::string& node, const labels::WorkerOutput& output);

}  // namespace gpumuster::api
