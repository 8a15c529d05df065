#pragma once

#include "audit/audit.h"
#include "labels/settings.h"

namespace gpumuster::audit {

std::vector<FindingCode> takeoverCodes();

/// What would happen if a controller with these settings began to write now. With `only`, to that node.
Report auditTakeover(const Fleet& fleet, const labels::Settings& settings, std::string_view only = {});

}  // namespace gpumuster::audit
