#pragma once

#include <string>

#include "akash/sdl/diagnostic.h"
#include "api/output/format.h"
#include "api/output/record.h"
#include "base/json.h"

namespace gpumuster::api {

/// As a compiler would show them, each with its line and a suggestion.
std::string diagnosticsText(const sdl::Diagnostics& diagnostics, const std::string& file);
Record<sdl::Diagnostic> diagnosticRecord();
/// Its errors, or else its warnings.
std::vector<sdl::Diagnostic> diagnosticsOf(const sdl::Diagnostics& diagnostics, bool errors);

/// `sdl check`. `version` is empty unless there is a manifest.
std::string renderCheck(const sdl::Diagnostics& diagnostics, const std::string& file, const std::string& version,
                        Format format);

}  // namespace gpumuster::api
