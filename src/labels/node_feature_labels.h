#pragma once

#include "labels/nfd_inputs.h"
#include "labels/plan.h"
#include "nfd/engine.h"

namespace gpumuster::labels {

/// Wants the labels of other programs' NodeFeatures. Whoever may create one in any namespace can speak for any node, so
/// they only add: none can contradict the hardware, steer NVIDIA's GPU operator, or change or remove a label that its
/// namespace did not create. Call it after the report's labels and the rules' are wanted.
void wantNodeFeatureLabels(const Node& node, const Settings& settings, NodeFeatures& features, nfd::Engine& engine,
                           Plan& plan);

}  // namespace gpumuster::labels
