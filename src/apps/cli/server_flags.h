#pragma once

#include <CLI/CLI.hpp>

#include "apps/controller/server.h"

namespace gpumuster::apps {

/// Those that `serve` and `controller` share.
void addServerFlags(CLI::App& command, ServerOptions& server, sources::SettingsOptions& settings);

}  // namespace gpumuster::apps
