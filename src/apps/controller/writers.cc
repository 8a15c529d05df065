#include "apps/controller/writers.h"

#include <algorithm>

namespace gpumuster::apps {
namespace {

Names dutiesOf(const labels::Families& families, const HealthOptions& health) {
  Names duties;
  for (const auto family : labels::kFamilyNames) {
    if (families.include(family)) duties.emplace(family);
  }
  if (health.writesCondition) duties.emplace(kConditionDuty);
  if (health.taints) duties.emplace(kTaintDuty);
  return duties;
}

}  // namespace

Writers::Writers(kube::Api& api, const Clock& clock, const sources::LiveFleet& fleet,
                 const std::function<labels::Settings()>& settings, log::Problems& problems,
                 const WriterOptions& options, std::uint64_t seed)
    : around_{api,
              clock,
              fleet,
              problems,
              board_,
              settings,
              [this, duties = dutiesOf(settings().families, options.health)](std::string_view duty) {
                return election_ ? election_->holds(duty) : duty == kCleanupDuty || duties.contains(duty);
              },
              options.dryRun,
              [this](const std::string& namespaceName, const std::string& duty, const std::stop_token& stop) {
                return election_ ? election_->isHeldIn(namespaceName, duty, stop) : Result<bool>(false);
              }},
      labels_(around_, seed),
      groups_(around_),
      collector_(around_),
      marks_(around_, ~seed),
      health_(around_, options.health, marks_, [this] { return labels_.hasBacklog(); }) {
  if (options.dryRun) {
    log::info("dry run: printing label changes, and writing nothing");
    return;
  }
  kube::ElectionOptions election = options.election;
  election.duties = dutiesOf(around_.settings().families, options.health);
  election_.emplace(api, clock, election, problems, seed);
}

std::vector<ObjectKind> Writers::furtherKinds(const labels::Families& families) {
  std::vector<ObjectKind> kinds = families.neededKinds();
  if (families.nfd) kinds.insert(kinds.end(), {ObjectKind::Group, ObjectKind::DaemonSet});
  return kinds;
}

Duration Writers::elect(DutyElection& election, const std::stop_token& stop) {
  const Duration wait = election.step(stop);
  const Names before = std::exchange(held_, election.held());
  Names changed;
  std::ranges::set_symmetric_difference(before, held_, std::inserter(changed, changed.end()));
  if (changed == Names{kCleanupDuty}) {
    health_.touch("");
  } else if (!changed.empty()) {
    onChange(ObjectKind::Node, "");
  }
  if (held_.empty()) board_.clear();
  return wait;
}

void Writers::start(Loops& loops) {
  labels_.queue.start(loops);
  marks_.queue.start(loops);
  health_.start(loops);
  if (!election_) return;
  board_.events.start(loops, around_.api, around_.clock);
  if (around_.settings().families.nfd) {
    loops.start(groups_, &groupWork_);
    loops.start(collector_, &collectorWork_);
  }
  loops.start([this, &election = *election_](const std::stop_token& stop) { return elect(election, stop); });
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
  labels_.touch(ofOneNode ? key : "");
}

void Writers::writeMetrics(MetricsText& metrics) const {
  metrics.family("gpumuster_leader", "Whether this controller is the one that writes.").sample(isLeader() ? 1 : 0);
  metrics.family("gpumuster_node_writes_total", "Patches of Nodes that the API server accepted.")
      .sample(labels_.writes() + marks_.writes());
  const std::array queues{std::pair("labels", labels_.queue.counts()), std::pair("health", marks_.queue.counts())};
  metrics.family("gpumuster_queue_waiting", "Nodes that are due to be reconciled.");
  for (const auto& [name, counts] : queues) metrics.sample(counts.waiting, {{"queue", name}});
  metrics.family("gpumuster_queue_failing", "Nodes whose last write failed or was refused. The log has the cause.");
  for (const auto& [name, counts] : queues) metrics.sample(counts.failing, {{"queue", name}});
  health_.writeMetrics(metrics);
  board_.writeMetrics(metrics);
}

}  // namespace gpumuster::apps
