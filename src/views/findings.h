#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "model/finding.h"
#include "views/roll_call.h"

namespace gpumuster::views {

using Findings = std::vector<const Finding*>;

/// The ledger's, as far as the query takes them.
Findings findingsIn(const ledger::Ledger& ledger, const Query& query);

Json findingsJson(const Findings& findings);
/// With a heading, and at most the first twenty; empty if there are none.
std::string findingsText(const Findings& findings, Format format);

}  // namespace gpumuster::views
