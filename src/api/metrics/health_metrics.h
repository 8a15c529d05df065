#pragma once

#include <future>

#include "api/metrics/ledger_metrics.h"
#include "api/view_context.h"
#include "base/metrics.h"

namespace gpumuster::api {

/// Each watched node's verdict, and the findings. They depend on `now` only by which reports are fresh.
void writeNodeHealthMetrics(NodeLedgers nodes, WallTime now, MetricsText& text);
/// What is withheld, and what could not be read.
void writeFleetHealthMetrics(const Fleet& fleet, MetricsText& text);

/// The audit's findings, by node, code and severity. An audit reads the whole fleet, so its text is kept for a hundred
/// times as long as it took, and at least two seconds. A slow audit's text serves as long again while the next is made
/// aside, so that frequent scrapes never wait for one. Not thread-safe.
class AuditMetrics {
 public:
  const std::string& text(const ViewContext& context);

 private:
  struct Edition {
    std::string text;
    Instant expires;
    Instant servesUntil;
  };

  static Edition editionOf(const ViewContext& context);

  Edition kept_;
  std::future<Edition> next_;
};

/// The readings of this machine, if it is one of the fleet's.
void writeLocalReadings(const Fleet& fleet, bool asDcgm, MetricsText& text);

}  // namespace gpumuster::api
