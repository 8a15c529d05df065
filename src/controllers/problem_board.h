#pragma once

#include <array>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/metrics.h"
#include "controllers/event_queue.h"
#include "labels/wanted.h"

namespace gpumuster::controllers {

/// The problems that labelling has now. Each is logged, counted and made an Event once, when its first subject raises
/// it, however many others share it. Thread-safe.
class ProblemBoard {
 public:
  /// For one subject. More would say nothing new, and a template can make thousands.
  static constexpr std::size_t kMaxProblems = 50;

  /// Replaces the subject's problems. Those about no other object are about `node`.
  void set(const std::string& subject, std::vector<labels::Problem> problems, const ObjectReference& node = {});
  void clear();
  void writeMetrics(MetricsText& metrics) const;

  EventQueue events;

 private:
  mutable std::mutex mutex_;
  /// How many subjects have each.
  std::map<labels::Problem, std::size_t> standing_;
  std::map<std::string, std::vector<decltype(standing_)::iterator>> bySubject_;
  std::array<std::int64_t, labels::kProblemReasons.size()> raised_{};
};

}  // namespace gpumuster::controllers
