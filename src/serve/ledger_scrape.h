#pragma once

#include <vector>

#include "net/pieces.h"
#include "serve/ledger_metrics.h"

namespace gpumuster::serve {

/// All of a ledger's series. A large fleet's are megabytes, so the text of each run of nodes is kept for as long as
/// their ledgers have the same stamps. Not thread-safe.
class LedgerScrape {
 public:
  explicit LedgerScrape(CompatMetrics compat, std::size_t nodesPerRun = 16)
      : compat_(compat), nodesPerRun_(nodesPerRun) {}

  void append(const ledger::Ledger& ledger, net::Pieces& pieces);
  /// Frees what is kept.
  void forget() { runs_.clear(); }

 private:
  struct Run {
    std::vector<Shared<char>> stamps;
    Shared<MetricsText> text;
  };

  CompatMetrics compat_;
  std::size_t nodesPerRun_;
  std::vector<Run> runs_;
};

}  // namespace gpumuster::serve
