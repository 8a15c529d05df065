#pragma once

#include <string>

#include "cmd/cli/commands.h"

namespace gpumuster::cmd {

struct RepairFlags {
  std::string node;
  std::string gpu;
  bool applies = false;
  bool resumes = false;
};

/// Previews a node's repair, asks for it, or lifts the stop.
Result<YesNo> runRepair(const RepairFlags& flags, const Presentation& presentation, const Targets& targets);

}  // namespace gpumuster::cmd
