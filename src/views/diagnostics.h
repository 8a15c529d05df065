#pragma once

#include <string>

#include "base/json.h"
#include "sdl/diagnostic.h"
#include "views/format.h"

namespace gpumuster::views {

/// As a compiler would show them, each with its line and a suggestion.
std::string diagnosticsText(const sdl::Diagnostics& diagnostics, const std::string& file);
Json diagnosticsJson(const sdl::Diagnostics& diagnostics, bool errors);

/// `sdl check`. `version` is empty unless there is a manifest.
std::string renderCheck(const sdl::Diagnostics& diagnostics, const std::string& file, const std::string& version,
                        Format format);

/// The JSON for a request that cannot be judged.
std::string renderRefusedInput(const std::string& error, const sdl::Diagnostics& diagnostics);

}  // namespace gpumuster::views
