#include "sources/fleet_follower.h"

#include "sources/local_machine.h"

namespace gpumuster::sources {

FleetFollower::FleetFollower(const Selection& selection, host::ScanOptions scan, Timing timing, log::Problems& problems,
                             LiveFleet::Listener listener)
    : selection_(selection),
      scan_(std::move(scan)),
      timing_(timing),
      fleet_(systemClock(), selection.cluster ? std::optional(timing.maxApiSilence) : std::nullopt, problems,
             std::move(listener), selection.maxWithheldPercent),
      problems_(problems),
      panel_(selection) {}

void FleetFollower::updateLocal(const host::Observation* observation) {
  const std::scoped_lock lock(localMutex_);
  if (observation != nullptr) observed_ = *observation;
  if (!observed_) return;
  const WallTime now = systemClock().wallTime();
  NodeReport report = host::updateReport(local_.report, *observed_, now);
  report.health = health_->assess(local_.report, report, observed_->look, {}, now);
  local_ = {std::move(report), observed_->samples()};
  fleet_.putFallbacks(localObjects(host::HostRoot(scan_.root), local_));
}

Duration FleetFollower::consultWitnesses(const std::stop_token& stop) {
  // Until the nodes are known, nothing that is said could be placed.
  if (!fleet_.readiness()) return 100ms;
  const auto witnesses = panel_.consult(*fleet_.fleet(), stop);
  if (stop.stop_requested()) return 0ms;
  const auto& trouble = witnesses->unread.empty() ? witnesses->notFound : witnesses->unread;
  trouble.empty() ? problems_.clear("prometheus", "Prometheus can be read again")
                  : problems_.raise("prometheus", trouble.front().reason);
  fleet_.setWitnesses(witnesses);
  return timing_.prometheusInterval;
}

Result<> FleetFollower::prepare() {
  if (selection_.local) {
    local_ = TRY(host::scanOnce(scan_));
    fleet_.putFallbacks(localObjects(host::HostRoot(scan_.root), local_));
    health_.emplace(host::HostRoot(scan_.root), scan_.limits, [this] { updateLocal(nullptr); });
    scanner_.emplace(scan_, timing_.scanInterval,
                     [this](const host::Observation& observation) { updateLocal(&observation); });
  }
  fleet_.putFallbacks(selection_.saved);
  if (const auto takenAt = selection_.takenAt()) {
    fleet_.setTakenAt(*takenAt);
    fleet_.setCephUsage(selection_.snapshot->ceph);
    fleet_.setWitnesses(std::make_shared<const Witnesses>(selection_.snapshot->witnesses));
  }
  if (selection_.prometheus.isNamed()) {
    fleet_.setWitnesses(
        std::make_shared<const Witnesses>(Witnesses{.unread = {{"prometheus", "it has not answered yet"}}}));
  } else if (!selection_.cluster && !panel_.isEmpty()) {
    consultWitnesses({});
  }
  for (const ObjectKind kind : kLedgerKinds) watchAlso(kind);
  return {};
}

void FleetFollower::watchAlso(ObjectKind kind) {
  if (!selection_.cluster) return;
  kinds_.push_back(kind);
  fleet_.expect(kind);
}

void FleetFollower::start(Loops& loops) {
  if (scanner_) scanner_->start(loops);
  if (health_) health_->start(loops);
  if (!panel_.isEmpty()) loops.start([this](const std::stop_token& stop) { return consultWitnesses(stop); });
  if (!selection_.cluster) return;
  for (const ObjectKind kind : kinds_)
    loops.start(watchers_.emplace_back(*selection_.cluster, systemClock(), kube::Collection::of(kind), fleet_,
                                       longestWatch(), randomSeed()));
}

}  // namespace gpumuster::sources
