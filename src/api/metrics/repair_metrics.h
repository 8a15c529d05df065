#pragma once

#include "api/metrics/ledger_metrics.h"
#include "base/metrics.h"

namespace gpumuster::api {

/// They name no namespace and no pod. `troubled` must include each node that is cordoned or has a failure.
void writeRepairMetrics(const Fleet& fleet, NodeLedgers troubled, WallTime now, MetricsText& text);

}  // namespace gpumuster::api
