#pragma once

#include <CLI/CLI.hpp>

#include "controllers/repairer.h"

namespace gpumuster::cmd {

/// The controller's.
void addRepairFlags(CLI::App& command, controllers::RepairOptions& options);

}  // namespace gpumuster::cmd
