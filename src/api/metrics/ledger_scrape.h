#pragma once

#include <vector>

#include "api/metrics/ledger_metrics.h"
#include "api/metrics/packed_metrics.h"
#include "net/http_server.h"

namespace gpumuster::api {

/// All of a ledger's series, with its nodes' health. A large fleet's are megabytes, so those of each run of nodes are
/// kept, packed, for as long as nothing changes that they depend on. Not thread-safe; what it gives is.
class LedgerScrape {
 public:
  /// A change has its whole run written anew, and each run costs memory for its list of families.
  static constexpr std::size_t kNodesPerRun = 4;

  explicit LedgerScrape(CompatMetrics compat, std::size_t nodesPerRun = kNodesPerRun,
                        std::vector<std::string> labelKeys = {})
      : compat_(compat), nodesPerRun_(nodesPerRun), labelKeys_(std::move(labelKeys)) {}

  net::Stream of(const ledger::Ledger& ledger, WallTime now, ScrapeAccess access = ScrapeAccess::Granted);
  /// The nodes that are cordoned or have a finding of health. The ledger must be the last that of() was given.
  [[nodiscard]] std::vector<Shared<ledger::NodeLedger>> troubledIn(const ledger::Ledger& ledger) const;
  /// Frees what is kept.
  void forget() { runs_.clear(); }

 private:
  /// All that one node's series depend on.
  struct Basis {
    Shared<char> stamp;
    Shared<ExternalHealth> external;
    /// Null without a heartbeat.
    std::optional<bool> isStale;
    bool hasWrongClock = false;
    bool operator==(const Basis&) const = default;
  };

  struct Run {
    std::vector<Basis> bases;
    Shared<PackedMetrics> series;
    Shared<PackedMetrics> podSeries;
    /// By their places in the run.
    std::vector<std::size_t> troubled;
  };

  void refresh(Run& run, NodeLedgers nodes, WallTime now) const;

  CompatMetrics compat_;
  std::size_t nodesPerRun_;
  std::vector<std::string> labelKeys_;
  std::vector<Run> runs_;
};

}  // namespace gpumuster::api
