#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "health/parsers/series.h"
#include "model/readings.h"

namespace gpumuster::health {

/// dcgm-exporter's counts for each value of the label `xid`: within its last few minutes, and since it started.
constexpr std::string_view kRecentXidsMetric = "DCGM_EXP_XID_ERRORS_COUNT";
constexpr std::string_view kAllXidsMetric = "DCGM_EXP_XID_ERRORS_TOTAL";

/// Works out from one card's XID gauge and counters which codes stand, when each came, and who held the card then.
class XidHistory {
 public:
  struct Event {
    /// If it is not dated, the time is that of its first sample, and the XID came at some time before.
    XidHolders holders;
    bool isDated = false;
    std::string evidence;
  };

  /// Samples of the gauge or of a counter, none of which is blank. A counter's earlier ones count only if `isCurrent`
  /// ones are above zero.
  void add(const Series& series, bool isCurrent);
  /// The card was scraped at that time.
  void noteSeen(WallTime time) { firstSeen_ = std::min(firstSeen_.value_or(time), time); }

  /// Oldest first.
  [[nodiscard]] std::vector<Event> events() const;

  /// Each change of the gauge to a code, whether or not that still stands. The first sample is none, unless it came
  /// long after `from`.
  [[nodiscard]] std::vector<XidHolders> changesAfter(WallTime from) const;

 private:
  struct Sample {
    WallTime time;
    double value = 0;
    std::string pod;
  };
  using Samples = std::vector<Sample>;

  static XidHolders holdersAt(const Samples& sorted, std::size_t index, std::int64_t code);
  [[nodiscard]] bool wasSeenBefore(WallTime time) const { return firstSeen_ && *firstSeen_ + 2min < time; }
  void addGaugeEvents(std::vector<Event>& events) const;
  [[nodiscard]] Event counterEvent(std::int64_t code, bool isRecent, Samples samples) const;

  Samples gauge_;
  /// By code, and by whether it is kRecentXidsMetric.
  std::map<std::pair<std::int64_t, bool>, Samples> counters_;
  std::optional<WallTime> firstSeen_;
};

}  // namespace gpumuster::health
