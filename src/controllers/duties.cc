#include "controllers/duties.h"

#include <algorithm>

#include "base/json_reader.h"
#include "kube/collection.h"

namespace gpumuster::controllers {
namespace {

std::string leaseOf(const std::string& duty) { return "gpumuster-" + duty; }

}  // namespace

DutyElection::DutyElection(kube::Api& api, const Clock& clock, const kube::ElectionOptions& options,
                           log::Problems& problems, std::uint64_t seed)
    : api_(api), clock_(clock), leaseDuration_(options.leaseDuration), leader_(api, clock, options, problems, seed) {
  for (const std::string& duty : options.duties) {
    const kube::ElectionOptions own{options.namespaceName, leaseOf(duty), options.identity,
                                    options.leaseDuration, {duty},        "the writer for " + duty};
    byDuty_.try_emplace(duty, api, clock, own, problems, ++seed);
  }
}

Duration DutyElection::step(const std::stop_token& stop) {
  const Duration wait = leader_.step(stop);
  settledAt_ = isLeader() ? std::min(settledAt_.load(), clock_.now() + leaseDuration_ / 2) : Instant::max();
  for (auto& [duty, election] : byDuty_) {
    if (!leader_.seen().covers(duty)) {
      election.step(stop);
    } else if (election.isLeader()) {
      election.resign(stop);
    }
  }
  return wait;
}

void DutyElection::resign() {
  for (auto& [duty, election] : byDuty_) election.resign();
  leader_.resign();
}

bool DutyElection::holds(std::string_view duty) const {
  if (duty == kCleanupDuty) return isLeader() && clock_.now() >= settledAt_.load();
  const auto own = byDuty_.find(duty);
  return own != byDuty_.end() && (isLeader() || own->second.isLeader());
}

Names DutyElection::held() const {
  Names duties;
  for (const auto& [duty, election] : byDuty_) {
    if (holds(duty)) duties.insert(duty);
  }
  if (holds(kCleanupDuty)) duties.emplace(kCleanupDuty);
  return duties;
}

// It is a list, which a controller may make in any namespace for the heartbeats' sake.
Result<bool> DutyElection::isHeldThrough(const std::string& namespaceName, const std::string& lease,
                                         const std::string& duty, const std::stop_token& stop) {
  const auto leases = kube::Collection::named(kindOf<Heartbeat>(), lease, namespaceName);
  const std::string list = TRY(api_.call({.path = leases.url("limit=1")}, stop));
  std::string found = "{}";
  TRY(json::read(list, [&](json::Value root) {
    root.field("items", [&](json::Value items) { items.items([&](json::Value item) { found = item.rawObject(); }); });
  }));
  const auto record = TRY(kube::LeaseRecord::decode(found));
  // Between two leaders it has no holder. Twice its duration leaves time for the next.
  return record.covers(duty) && std::chrono::abs(api_.serverTime(clock_) - record.renewed) < 2 * record.duration;
}

Result<bool> DutyElection::isHeldIn(const std::string& namespaceName, const std::string& duty,
                                    const std::stop_token& stop) {
  const auto question = std::pair(namespaceName, duty);
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(answers_, [&](const auto& entry) { return entry.second.second <= clock_.now(); });
    if (const auto known = answers_.find(question); known != answers_.end()) return known->second.first;
  }
  bool isHeld = TRY(isHeldThrough(namespaceName, kLeaderLease, duty, stop));
  if (!isHeld) isHeld = TRY(isHeldThrough(namespaceName, leaseOf(duty), duty, stop));
  const std::scoped_lock lock(mutex_);
  answers_[question] = {isHeld, clock_.now() + 1s};
  return isHeld;
}

}  // namespace gpumuster::controllers
