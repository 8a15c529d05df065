#pragma once

#include <string>

#include "triage/inspection.h"
#include "views/format.h"

namespace gpumuster::views {

/// What the container sees, what it was given, and where the two differ.
std::string renderInspection(const triage::PodSight& sight, const triage::Inspection& inspection, Format format);

}  // namespace gpumuster::views
