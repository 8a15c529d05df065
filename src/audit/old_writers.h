#pragma once

#include <string_view>
#include <vector>

#include "model/fleet.h"

namespace gpumuster::audit {

/// A program that gpumuster replaces, known by its pod's name.
struct OldWriter {
  const Pod* pod;
  /// "akash", "nfd", "gfd" or "amd".
  std::string_view family;
};

std::vector<OldWriter> oldWriters(const Fleet& fleet);

}  // namespace gpumuster::audit
