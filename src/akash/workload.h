#pragma once

#include "akash/sdl/deployment.h"
#include "fit/workload.h"

namespace gpumuster::akash {

/// All of the deployment's groups together.
fit::Workload workloadOf(const sdl::Deployment& deployment);

}  // namespace gpumuster::akash
