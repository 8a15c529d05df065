#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

#include "base/error.h"

// The files that this process writes. None may also be an input, under whichever name or link it is read.
namespace gpumuster {

/// From now on, reading that regular file fails with `refusal`. Call it before any thread starts.
void reserveOutput(const struct stat& file, std::string refusal);

/// For each file that is about to be read: fails if it is reserved.
Result<> checkInput(const struct stat& file);

/// Before each write: fails if any input was refused, since some readers carry on without theirs.
Result<> checkOutputs();

/// Writes it whole or not at all, for its owner alone to read. A symbolic link stays, and its target is replaced. A
/// device, a pipe or an open descriptor is just written to.
Result<> replaceFile(const std::string& path, std::string_view bytes);

}  // namespace gpumuster
