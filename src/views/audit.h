#pragma once

#include <string>

#include "audit/audit.h"
#include "views/roll_call.h"

namespace gpumuster::views {

audit::Report auditOf(const Picture& picture);

std::string renderAudit(const Picture& picture, Format format);
std::string renderAuditReport(const audit::Report& report, const std::string& source, Format format);

}  // namespace gpumuster::views
