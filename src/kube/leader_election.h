#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "base/backoff.h"
#include "base/log.h"
#include "kube/api.h"
#include "model/features.h"

namespace gpumuster::kube {

struct ElectionOptions {
  /// Empty for the Api's default.
  std::string namespaceName;
  std::string leaseName;
  std::string identity;
  /// Others take over once the Lease has not changed for this long. The leader steps down after two thirds of it.
  Duration leaseDuration = 15s;
  /// What the holder does. The Lease tells the others.
  Names duties;
  /// For the log: "the leader".
  std::string title = "the leader";
};

/// What an election's Lease says.
struct LeaseRecord {
  /// Empty if there is no Lease.
  std::string version;
  std::string holder;
  Duration duration{0};
  std::int64_t transitions = 0;
  /// By the API server's clock.
  WallTime renewed;
  /// Null if the holder does not say.
  std::optional<Names> duties;

  static Result<LeaseRecord> decode(std::string_view lease);
  /// A holder that does not say is taken to do everything.
  [[nodiscard]] bool covers(std::string_view duty) const { return !duties || duties->contains(duty); }
};

/// Competes for a Lease. Expiry is judged by how long the Lease stays unchanged on this process's own clock, so
/// clocks need not agree. There is no fencing: a writer must still make its writes conditional.
class LeaderElection {
 public:
  LeaderElection(Api& api, const Clock& clock, ElectionOptions options, log::Problems& problems, std::uint64_t seed)
      : api_(api), clock_(clock), options_(std::move(options)), problems_(problems), jitter_(seed) {}

  /// Tries once to take or renew the Lease, and returns how long to wait before the next step.
  Duration step(const std::stop_token& stop);
  /// Lets another replica take over at once. Call it between steps, after the last write.
  void resign(const std::stop_token& stop = {});
  /// Thread-safe. It turns false by itself when renewals stop.
  [[nodiscard]] bool isLeader() const { return clock_.now() < leadsUntil_.load(); }

  /// The Lease as last seen. Only for the thread that takes the steps.
  [[nodiscard]] const LeaseRecord& seen() const { return seen_; }

 private:
  Result<std::string> leasesPath();
  Result<> compete(const std::stop_token& stop);
  Result<> claim(const std::string& leases, const std::stop_token& stop);
  Result<> exchange(Call call, const std::stop_token& stop);

  Api& api_;
  const Clock& clock_;
  ElectionOptions options_;
  log::Problems& problems_;
  Jitter jitter_;
  LeaseRecord seen_;
  Instant unchangedSince_;
  bool renewed_ = false;
  bool announced_ = false;
  std::atomic<Instant> leadsUntil_{Instant::min()};
};

}  // namespace gpumuster::kube
