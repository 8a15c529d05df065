#pragma once

#include <string>

#include "fit/answer.h"
#include "sdl/diagnostic.h"
#include "views/format.h"

namespace gpumuster::views {

/// The file's warnings are part of JSON and YAML only.
std::string renderFit(const fit::Answer& answer, const sdl::Diagnostics& diagnostics, const std::string& source,
                      Format format);

}  // namespace gpumuster::views
