#pragma once

#include "base/function_ref.h"
#include "kube/client.h"
#include "serve/ledger_metrics.h"
#include "sources/live_fleet.h"
#include "views/roll_call.h"

namespace gpumuster::serve {

/// The state of the watches and of the client, which is null without a cluster.
void writeSourceMetrics(const sources::LiveFleet& fleet, const kube::Client* client, MetricsText& text);

/// The ledger's series, all from one picture; or else only the gauge that says why they are withheld. A standby leaves
/// them to the leader, so that sums do not double.
void exportLedger(const sources::LiveFleet& fleet, bool isStandby, FunctionRef<views::Picture()> picture,
                  const CompatMetrics& compat, MetricsText& text);

}  // namespace gpumuster::serve
