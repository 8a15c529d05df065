#pragma once

#include "akash/sdl/document.h"

namespace gpumuster::sdl {

/// Warns, where it is written, of each thing for which the two dialects give different manifests.
void reportDifferences(const Document& document, const Deployment& go, const Deployment& ts, Reader& reader);

/// Warns where the order of a service's ports in Go's manifest cannot be foretold.
void reportUnstableOrder(const Document& document, const Deployment& go, Reader& reader);

}  // namespace gpumuster::sdl
