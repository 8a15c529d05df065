#pragma once

#include <string>

#include "api/output/format.h"
#include "api/view_context.h"

namespace gpumuster::api {

/// All that one machine's report says. `state` must have one.
std::string renderScan(const Shared<NodeState>& state, const ViewContext& context, Format format);

}  // namespace gpumuster::api
