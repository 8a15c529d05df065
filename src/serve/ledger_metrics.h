#pragma once

#include "ledger/ledger.h"
#include "serve/metrics.h"

namespace gpumuster::serve {

/// Whose names are written besides gpumuster's own.
struct CompatMetrics {
  bool volcano = false;
  bool hami = false;
  /// HAMi's names from before version 2.9.
  bool hamiLegacy = false;
};

/// The gpumuster_* families of the ledger.
void writeLedgerMetrics(const ledger::Ledger& ledger, MetricsText& text);

/// The gauges of those schedulers, for the cards that are registered with them.
void writeCompatMetrics(const ledger::Ledger& ledger, const CompatMetrics& compat, MetricsText& text);

}  // namespace gpumuster::serve
