#pragma once

#include "api/answer.h"
#include "api/view_context.h"
#include "audit/check.h"

namespace gpumuster::api {

audit::Report auditOf(const ViewContext& context);
/// For a report that was made in another way.
Answer auditAnswer(audit::Report report, std::string source);

}  // namespace gpumuster::api
