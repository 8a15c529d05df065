#pragma once

#include "api/output/record.h"
#include "fit/answer.h"

namespace gpumuster::api {

Record<fit::Answer> fitAnswerRecord();
/// None unless it fits.
std::span<const fit::Placement> surePlacements(const fit::Answer& answer);
std::string uncheckedText(const fit::Answer& answer, Format format);

}  // namespace gpumuster::api
