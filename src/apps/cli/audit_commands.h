#pragma once

#include "apps/cli/commands.h"
#include "sources/opinions.h"

namespace gpumuster::apps {

Result<Verdict> runAudit(const sources::OpinionOptions& options, views::Format format, const views::Query& query,
                         const Inputs& inputs);
Result<Verdict> runTakeoverAudit(views::Format format, const views::Query& query, const Inputs& inputs);

/// "-" is standard output, and a name that ends in .gz is compressed.
Result<Verdict> runSnapshot(const std::string& path, const Inputs& inputs);

}  // namespace gpumuster::apps
