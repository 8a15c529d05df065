#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "kube/leader_election.h"

namespace gpumuster::controllers {

constexpr const char* kLeaderLease = "gpumuster-controller";

/// What a controller can be asked to write, besides the families of labels, which go by their own names.
constexpr const char* kConditionDuty = "condition";
constexpr const char* kTaintDuty = "taint";
constexpr const char* kRepairDuty = "repair";
/// Removing the condition and the taint, and ending repairs, where no controller is asked for them. It is the leader's.
constexpr const char* kCleanupDuty = "cleanup";

/// Elects one writer for each duty among the controllers of a namespace. The leader does all that it was asked to, and
/// its Lease says what that is. For each duty that it lacks, the others compete for a Lease of that duty's own, so
/// replicas with the same flags need only the one.
///
/// step() and resign() run on one thread; the rest may be called from any.
class DutyElection {
 public:
  /// `options` is for the leader's Lease, and names the duties.
  DutyElection(kube::Api& api, const Clock& clock, const kube::ElectionOptions& options, log::Problems& problems,
               std::uint64_t seed);

  Duration step(const std::stop_token& stop);
  void resign();

  [[nodiscard]] bool isLeader() const { return leader_.isLeader(); }
  [[nodiscard]] bool holds(std::string_view duty) const;
  [[nodiscard]] Names held() const;

  /// Whether a controller in that namespace does the duty. Anyone can make a Lease in a namespace of their own, so ask
  /// only about one that a Node names.
  Result<bool> isHeldIn(const std::string& namespaceName, const std::string& duty, const std::stop_token& stop);

 private:
  Result<bool> isHeldThrough(const std::string& namespaceName, const std::string& lease, const std::string& duty,
                             const std::stop_token& stop);

  kube::Api& api_;
  const Clock& clock_;
  const Duration leaseDuration_;
  kube::LeaderElection leader_;
  std::map<std::string, kube::LeaderElection, std::less<>> byDuty_;
  /// By when the others have seen this leader, and taken up what it does not do.
  std::atomic<Instant> settledAt_{Instant::max()};

  std::mutex mutex_;
  /// By namespace and duty: the answer, and until when it is used.
  std::map<std::pair<std::string, std::string>, std::pair<bool, Instant>> answers_;
};

}  // namespace gpumuster::controllers
