#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "model/finding.h"
#include "triage/fleet_health.h"
#include "views/roll_call.h"

namespace gpumuster::views {

using Findings = std::vector<const Finding*>;

/// The ledger's, as far as the query takes them.
Findings findingsIn(const ledger::Ledger& ledger, const Query& query);

Findings pointersTo(const std::vector<Finding>& findings);

Json findingsJson(const Findings& findings);
/// With a heading, and at most the first twenty; empty if there are none.
std::string findingsText(const Findings& findings, Format format);

/// With the fields that health adds.
Json faultsJson(const std::vector<Finding>& findings);
/// Each in full, with its evidence, its pods and the next step.
std::string findingsInFull(const std::vector<Finding>& findings, Format format);
/// A row for each.
std::string findingsCsv(const std::vector<Finding>& findings);

Json openChecksJson(const std::vector<triage::OpenCheck>& checks);
/// With a heading, and a line for each reason; empty if there are none.
std::string openChecksText(const std::vector<triage::OpenCheck>& checks, Format format);

/// Both. In Markdown the open checks come first, because an assistant may be given only its beginning.
std::string findingsAndOpenChecks(const std::vector<Finding>& findings, const std::vector<triage::OpenCheck>& checks,
                                  Format format);

/// "Verdict: failed", and what follows it.
std::string verdictLine(triage::Verdict verdict, const std::string& detail, Format format);

}  // namespace gpumuster::views
