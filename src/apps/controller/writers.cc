#include "apps/controller/writers.h"

#include "apps/common/process.h"
#include "host/scanner.h"

namespace gpumuster::apps {
namespace {

void printChanges(const std::string& text) { exitStatus(print(text)); }

}  // namespace

Writers::Writers(kube::Api& api, const sources::LiveFleet& fleet, const sources::SettingsLoader& loader,
                 log::Problems& problems, const ServerOptions& options)
    : around_{
          api,
          systemClock(),
          fleet,
          problems,
          board_,
          [&loader, flags = options.labels] { return labels::Settings{flags, loader.current(), loader.currentNfd()}; },
          [this] { return !election_ || election_->isLeader(); },
          options.dryRun ? printChanges : std::function<void(const std::string&)>()},
      labels_(around_, randomSeed()),
      groups_(around_),
      collector_(around_),
      health_(around_, options.health, randomSeed()) {
  if (options.dryRun) {
    log::info("dry run: printing label changes, and writing nothing");
    return;
  }
  const std::string identity = fmt::format("{}_{:08x}", host::machineName(host::HostRoot("/")), randomSeed() >> 32);
  election_.emplace(api, systemClock(),
                    kube::ElectionOptions{options.namespaceName, kLeaderLease, identity, options.leaseDuration},
                    problems, randomSeed());
}

void Writers::start(Loops& loops) {
  loops.start(labels_, &labelWork_);
  loops.start(health_, &healthWork_);
  if (!election_) return;
  board_.events.start(loops, around_.api);
  if (around_.settings().families.nfd) {
    loops.start(groups_, &groupWork_);
    loops.start(collector_, &collectorWork_);
  }
  loops.start([this, &election = *election_](const std::stop_token& stop) {
    const bool led = election.isLeader();
    const Duration wait = election.step(stop);
    if (election.isLeader() != led) onChange(ObjectKind::Node, "");
    if (!election.isLeader()) board_.clear();
    return wait;
  });
}

void Writers::resign() {
  if (election_) election_->resign();
}

void Writers::onChange(ObjectKind kind, const std::string& key) {
  if (kind == ObjectKind::Heartbeat) return health_.awaitsHeartbeat() ? healthWork_.notify() : void();
  if (kind == ObjectKind::Node || kind == ObjectKind::Report || key.empty()) healthWork_.notify();
  const bool ofOneNode = kind == ObjectKind::Node || kind == ObjectKind::Report || kind == ObjectKind::NodeFeature;
  // A list that has just become complete or current matters whatever its kind, since writing waited for it.
  const bool irrelevant = kind == ObjectKind::Pod || kind == ObjectKind::Volume ||
                          (kind == ObjectKind::Namespace && !around_.settings().nfd->master.namespaceSelector);
  if (irrelevant && !key.empty()) return;
  groupWork_.notify();
  collectorWork_.notify();
  if (kind == ObjectKind::Group) return;
  if (ofOneNode && !key.empty()) {
    labels_.touch(key);
  } else {
    labels_.touchAll();
  }
  labelWork_.notify();
}

void Writers::writeMetrics(MetricsText& metrics) const {
  metrics.family("gpumuster_leader", "Whether this controller is the one that writes.").sample(isLeader() ? 1 : 0);
  metrics.family("gpumuster_node_writes_total", "Patches of Nodes that the API server accepted.")
      .sample(labels_.writes() + health_.writes());
  health_.writeMetrics(metrics);
  board_.writeMetrics(metrics);
}

}  // namespace gpumuster::apps
