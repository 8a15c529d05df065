#pragma once

#include <CLI/App.hpp>

#include "cmd/cli/commands.h"

namespace gpumuster::cmd {

CLI::Option* addFamiliesFlag(CLI::App& command, labels::Families& families);
void addNfdConfigFlag(CLI::App& command, Inputs& inputs);
void addNfdInstanceFlag(CLI::App& command, std::string& instance);
/// All the flags of the nfd and gfd families.
void addLabelFlags(CLI::App& command, Inputs& inputs);

}  // namespace gpumuster::cmd
