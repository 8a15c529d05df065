#pragma once

#include "labels/nfd_inputs.h"

namespace gpumuster::labels {

/// Adds the features of `features.objects` to what rules see, without what they may not say. Where namespaces give one
/// attribute different values, a trusted one decides. Without one the attribute is unknown, so labels stay as they are.
void mergeNodeFeatures(NodeFeatures& features);

}  // namespace gpumuster::labels
