#pragma once

#include <optional>
#include <string>

#include "health/acknowledgements.h"
#include "health/limits.h"
#include "health/persistence.h"
#include "health/trends.h"
#include "model/health_record.h"

namespace gpumuster::health {

/// One look at a machine from the inside, besides its log and its report.
struct Look {
  /// Null while NVML has not answered yet, or is left alone.
  std::optional<Testimony> nvml;
  WallTime nvmlAt;
  Testimony sysfs;
  /// Null where there is no NVSwitch, or the machine's processes cannot be seen.
  std::optional<bool> fabricManagerRuns;
  /// It was taken in a container, which may have been given only some of the cards.
  bool isConfined = false;
};

/// The label by which NVIDIA's GPU operator has paused the node, as "key=value"; empty if it has not.
std::string maintenanceOf(const Node& node);

/// What to go on from when the report is lost, and only its failures are known.
HealthSection resumeFrom(const std::vector<Failure>& failures, const NodeReport& report);

/// Derives the health section of one machine's report, again and again.
class Monitor {
 public:
  /// Without `isContinuous` there will be no second look, and so there are no rates.
  Monitor(Limits limits, bool isContinuous) : limits_(limits), isContinuous_(isContinuous) {}

  /// `log` must hold a digest, even if its problem says that the log cannot be read. What `node` acknowledges, and
  /// what the readings show to be over, is cleared in it.
  HealthSection assess(const HealthSection& earlier, const NodeReport& report, Look look, Testimony& log,
                       const Node& node, WallTime now);

 private:
  void noticeResets(const Testimony& nvml, LogDigest& digest, WallTime at);

  Limits limits_;
  bool isContinuous_;
  Trends trends_;
  Persistence persistence_;
  /// The readings that have called for a reset.
  std::vector<std::pair<CardId, Gauge>> awaitingReset_;
};

}  // namespace gpumuster::health
