#pragma once

#include <CLI/CLI.hpp>

#include "base/json.h"

namespace gpumuster::cmd {

/// What the commands, views, checks and kinds say about themselves. scripts/generate turns it into the reference.
Json referenceOf(const CLI::App& app);

}  // namespace gpumuster::cmd
