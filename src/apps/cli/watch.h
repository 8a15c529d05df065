#pragma once

#include "apps/cli/commands.h"

namespace gpumuster::apps {

/// A view with --watch: shown again whenever it changes, until SIGINT or SIGTERM. On a terminal each replaces the last.
Result<> runWatch(views::Renderer render, views::Format format, const views::Query& query, const Inputs& inputs);

}  // namespace gpumuster::apps
