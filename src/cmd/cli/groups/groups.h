#pragma once

#include "cmd/cli/command_line.h"

// Each declares some commands with their flags, and hands those to the function that does the work.
namespace gpumuster::cmd {

/// The headings of `--help`.
constexpr const char* kSee = "See the fleet";
constexpr const char* kDiagnose = "Find what is wrong";
constexpr const char* kDeploy = "Plan a deployment";
constexpr const char* kOperate = "Operate";
constexpr const char* kServe = "Run a server";
constexpr const char* kLearn = "Get help";

void addViewingCommands(CommandLine& line);
void addExplainingCommands(CommandLine& line);
void addPlanningCommands(CommandLine& line);
void addOperatingCommands(CommandLine& line);
void addServingCommands(CommandLine& line);
void addHelpingCommands(CommandLine& line);

}  // namespace gpumuster::cmd
