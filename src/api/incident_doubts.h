#pragma once

#include "api/incident_log.h"

// What the incidents that are known leave open.
namespace gpumuster::api {

/// Whether a daemon or an exporter tells of its cards, if it has any.
bool isWatched(const ledger::NodeLedger& node, const IncidentLog& log);
/// Why an incident of that pod may have been missed; empty if none can have. The pod is null if it has gone, and could
/// then have been on any node.
std::string doubtAbout(const Pod* pod, const ViewContext& context, const IncidentLog& log);

}  // namespace gpumuster::api
