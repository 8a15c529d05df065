#pragma once

#include <string>

#include "base/json.h"
#include "fit/answer.h"
#include "sdl/diagnostic.h"
#include "views/format.h"

namespace gpumuster::views {

/// The file's warnings are part of JSON and YAML only.
std::string renderFit(const fit::Answer& answer, const sdl::Diagnostics& diagnostics, const std::string& source,
                      Format format);

/// For views that include an answer.
Json answerJson(const fit::Answer& answer);
std::string uncheckedText(const fit::Answer& answer, Format format);

}  // namespace gpumuster::views
