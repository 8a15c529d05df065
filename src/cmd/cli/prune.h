#pragma once

#include "labels/prune.h"
#include "sources/data_sources.h"

namespace gpumuster::cmd {

/// `prune`. False if it was to apply, and had to leave something.
Result<bool> runPrune(const labels::PruneOptions& options, bool apply, const sources::SourceOptions& sources);

}  // namespace gpumuster::cmd
