#pragma once

#include "cmd/cli/commands.h"

namespace gpumuster::cmd {

/// A view with --watch: shown again whenever it changes, until SIGINT or SIGTERM. On a terminal each replaces the last.
Result<> runWatch(const api::View& view, api::Format format, const Labels& arguments, const Inputs& inputs);

}  // namespace gpumuster::cmd
