#pragma once

#include "api/metrics/scrape_access.h"
#include "base/metrics.h"
#include "cluster/live_fleet.h"
#include "kube/client.h"

namespace gpumuster::api {

/// The state of the watches and of the client, which is null without a cluster.
void writeSourceMetrics(const cluster::LiveFleet& fleet, const kube::Client* client, MetricsText& text);

/// The gauge that says why the ledger's series are withheld, and whether they are. A standby leaves them to the leader,
/// so that sums do not double.
bool writeWithheld(const cluster::LiveFleet& fleet, bool isStandby, MetricsText& text);

/// Why this scrape lacks the series that name a namespace or a pod, if it does.
void writeScrapeAccess(ScrapeAccess access, MetricsText& text);

}  // namespace gpumuster::api
