#pragma once

#include "akash/sdl/document.h"

namespace gpumuster::sdl {

/// The groups and manifest of a document that has no errors in this dialect.
Deployment buildDeployment(const Document& document, Dialect dialect);

}  // namespace gpumuster::sdl
