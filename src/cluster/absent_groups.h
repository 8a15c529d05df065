#pragma once

#include <mutex>
#include <optional>

#include "kube/api.h"
#include "model/features.h"

namespace gpumuster::cluster {

/// Stands before the API server, and answers "not found" for the API groups that it lacks. Most clusters lack most
/// kinds of jobs and queues, and one request then looks for them all. Thread-safe.
class AbsentGroups final : public kube::Api {
 public:
  /// No answer rests on a list of groups that is older than `life`.
  AbsentGroups(kube::Api& api, const Clock& clock, Duration life) : api_(api), clock_(clock), life_(life) {}

  Result<std::string> call(const kube::Call& call, const std::stop_token& stop) override;
  Result<std::string> defaultNamespace() override { return api_.defaultNamespace(); }

 private:
  kube::Api& api_;
  const Clock& clock_;
  const Duration life_;
  std::mutex mutex_;
  /// Null while they are asked for, and if they could not be had.
  std::optional<Names> served_;
  Instant expires_;
};

}  // namespace gpumuster::cluster
