#pragma once

#include <string>
#include <vector>

#include "sources/data_sources.h"

namespace gpumuster::cmd {

/// Records on the Node that those cards were repaired or removed. With none, it is of all that stands against the node.
Result<> runAcknowledge(const std::string& node, const std::vector<std::string>& cards,
                        const sources::SourceOptions& options);

}  // namespace gpumuster::cmd
