#include "apps/controller/writers.h"

namespace gpumuster::apps {

Writers::Writers(kube::Api& api, const Clock& clock, const sources::LiveFleet& fleet,
                 std::function<labels::Settings()> settings, log::Problems& problems, const WriterOptions& options,
                 std::uint64_t seed)
    : around_{api,
              clock,
              fleet,
              problems,
              board_,
              std::move(settings),
              [this] { return !election_ || election_->isLeader(); },
              options.dryRun},
      labels_(around_, seed),
      groups_(around_),
      collector_(around_),
      health_(around_, options.health, [this] { return labels_.hasBacklog(); }, ~seed) {
  if (options.dryRun) {
    log::info("dry run: printing label changes, and writing nothing");
  } else {
    election_.emplace(api, clock, options.election, problems, seed);
  }
}

std::vector<ObjectKind> Writers::furtherKinds(const labels::Families& families) {
  std::vector<ObjectKind> kinds = families.neededKinds();
  if (families.nfd) kinds.push_back(ObjectKind::Group);
  return kinds;
}

void Writers::start(Loops& loops) {
  labels_.start(loops);
  health_.start(loops);
  if (!election_) return;
  board_.events.start(loops, around_.api, around_.clock);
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
  if (kind == ObjectKind::Heartbeat) return health_.noteHeartbeat(key);
  if (kind == ObjectKind::Node || kind == ObjectKind::Report || key.empty()) health_.touch(key);
  const bool ofOneNode = kind == ObjectKind::Node || kind == ObjectKind::Report || kind == ObjectKind::NodeFeature;
  // A list that has just become complete or current matters whatever its kind, since writing waited for it.
  const bool irrelevant = kind == ObjectKind::Pod || kind == ObjectKind::Volume || isLedgerKind(kind) ||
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
}

void Writers::writeMetrics(MetricsText& metrics) const {
  metrics.family("gpumuster_leader", "Whether this controller is the one that writes.").sample(isLeader() ? 1 : 0);
  metrics.family("gpumuster_node_writes_total", "Patches of Nodes that the API server accepted.")
      .sample(labels_.writes() + health_.writes());
  health_.writeMetrics(metrics);
  board_.writeMetrics(metrics);
}

}  // namespace gpumuster::apps
