#pragma once

#include "cmd/cli/deployments.h"
#include "cmd/common/flags.h"

namespace gpumuster::cmd {

/// The file, and how to read it.
void addDeploymentFlags(CLI::App& command, DeploymentFlags& flags, const std::string& fileDescription);
/// What `fit` and `sdl render` share.
void addPlacingFlags(CLI::App& command, DeploymentFlags& flags);
void addRenderFlags(CLI::App& command, sdl::RenderOptions& options);

}  // namespace gpumuster::cmd
