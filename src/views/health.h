#pragma once

#include <string>

#include "triage/fleet_health.h"
#include "views/roll_call.h"

namespace gpumuster::views {

triage::FleetHealth healthOf(const Picture& picture);

/// The verdict, the findings, and what could not be checked.
std::string renderHealth(const Picture& picture, Format format);
/// A row for each card, with its load, memory, heat and power.
std::string renderUtilization(const Picture& picture, Format format);

}  // namespace gpumuster::views
