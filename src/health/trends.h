#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/readings.h"

namespace gpumuster::health {

/// Each counter, and the rate that it adds to.
constexpr auto kRateSources = std::to_array<std::pair<Gauge, Gauge>>({
    {Gauge::PcieReplays, Gauge::PcieReplayRate},
    {Gauge::LinkFlitErrors, Gauge::LinkCrcRate},
    {Gauge::LinkDataErrors, Gauge::LinkCrcRate},
    {Gauge::LinkReplays, Gauge::LinkErrorRate},
    {Gauge::LinkRecoveries, Gauge::LinkErrorRate},
});

/// Remembers when counters moved, so that successive looks at a machine give rates. The first look sees no rise.
class Trends {
 public:
  /// Fills in the cards' rates and the ports' rises.
  void apply(HealthSample& healthSample, WallTime now);

 private:
  struct Counter {
    double value = 0;
    WallTime seen;
    /// By the minute.
    std::vector<std::pair<WallTime, double>> rises;
  };

  double rise(const std::string& name, double value, Duration window, WallTime now);

  std::map<std::string, Counter> counters_;
};

}  // namespace gpumuster::health
