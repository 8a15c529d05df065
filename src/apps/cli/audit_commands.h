#pragma once

#include "apps/cli/commands.h"
#include "sources/opinions.h"

namespace gpumuster::apps {

Result<Verdict> runAudit(const sources::OpinionOptions& options, views::Format format, const views::Query& query,
                         const Inputs& inputs);
Result<Verdict> runTakeoverAudit(views::Format format, const views::Query& query, const Inputs& inputs);

/// "-" is standard output, and a name that ends in .gz is compressed. It replaces only a snapshot that is no input.
/// `neighbour` is the value of a --from that came right before `path`, or empty.
Result<Verdict> runSnapshot(const std::string& path, const std::string& neighbour, const Inputs& inputs);

}  // namespace gpumuster::apps
