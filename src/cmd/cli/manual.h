#pragma once

#include <string>

#include "cmd/common/flags.h"

// The man page and the shells' completions, made from the commands and flags as they are declared.
namespace gpumuster::cmd {

std::string manPage(const CLI::App& app);
/// `shell` is bash, zsh or fish.
std::string completionScript(const CLI::App& app, const std::string& shell);

}  // namespace gpumuster::cmd
