#pragma once

#include <string>
#include <vector>

#include "audit/opinions.h"
#include "sources/selection.h"

namespace gpumuster::sources {

/// Each is a URL or a file.
struct OpinionOptions {
  std::string akash;
  std::vector<std::string> metrics;
};

/// Those of the flags, the selection's files and its Prometheus. Only a file that cannot be used is an error.
Result<audit::Opinions> gatherOpinions(const OpinionOptions& options, Selection& selection);

}  // namespace gpumuster::sources
