#include "sources/fleet_follower.h"

#include "sources/local_machine.h"

namespace gpumuster::sources {

FleetFollower::FleetFollower(const Selection& selection, host::ScanOptions scan, Timing timing, log::Problems& problems,
                             LiveFleet::Listener listener)
    : selection_(selection),
      scan_(std::move(scan)),
      timing_(timing),
      fleet_(systemClock(), selection.cluster ? std::optional(timing.maxApiSilence) : std::nullopt, problems,
             std::move(listener)) {}

Result<> FleetFollower::prepare() {
  if (selection_.local) {
    localReport_ = TRY(host::scanOnce(scan_));
    fleet_.putFallbacks(localObjects(host::HostRoot(scan_.root), localReport_));
    scanner_.emplace(scan_, timing_.scanInterval, [this](const host::Observation& observation) {
      localReport_ = host::updateReport(localReport_, observation, systemClock().wallTime());
      fleet_.putFallbacks(localObjects(host::HostRoot(scan_.root), localReport_));
    });
  }
  fleet_.putFallbacks(selection_.saved);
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
  if (!selection_.cluster) return;
  for (const ObjectKind kind : kinds_)
    loops.start(watchers_.emplace_back(*selection_.cluster, systemClock(), kube::Collection::of(kind), fleet_,
                                       longestWatch(), randomSeed()));
}

}  // namespace gpumuster::sources
