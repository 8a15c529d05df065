#pragma once

#include "labels/nfd_inputs.h"
#include "labels/plan.h"

namespace gpumuster::labels {

/// Wants the labels that the nfd family owns and no longer gives, where something depends on them and the node has not
/// shown them to be untrue: an edit of the configuration must not cost a node its driver. Each is reported, and is
/// owned under kKeptOrigin. Call it once all else is wanted.
void keepNeededLabels(const Node& node, const LabelInputs& inputs, const Settings& settings, NodeFeatures& features,
                      Plan& plan);

}  // namespace gpumuster::labels
