#pragma once

#include <CLI/CLI.hpp>

#include "cmd/cli/server.h"

namespace gpumuster::cmd {

/// Those that `serve` and `controller` share.
void addServerFlags(CLI::App& command, ServerOptions& server, sources::SettingsOptions& settings);

}  // namespace gpumuster::cmd
