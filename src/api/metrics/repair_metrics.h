#pragma once

#include "base/metrics.h"
#include "ledger/ledger.h"

namespace gpumuster::api {

/// They name no namespace and no pod.
void writeRepairMetrics(const Fleet& fleet, const ledger::Ledger& ledger, WallTime now, MetricsText& text);

}  // namespace gpumuster::api
