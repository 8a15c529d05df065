#pragma once

#include "api/answer.h"
#include "labels/explanation.h"

namespace gpumuster::api {

/// Of a plan that was made in another way.
Answer labelsAnswer(const labels::Plan& plan, const Node& node);

}  // namespace gpumuster::api
