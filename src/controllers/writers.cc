#include "controllers/writers.h"

#include <algorithm>

namespace gpumuster::controllers {
namespace {

Names dutiesOf(const labels::Families& families, const WriterOptions& options) {
  Names duties;
  for (const auto family : labels::kFamilyNames) {
    if (families.include(family)) duties.emplace(family);
  }
  if (options.health.writesCondition) duties.emplace(kConditionDuty);
  if (options.health.taints) duties.emplace(kTaintDuty);
  if (options.repair.policy.level > RepairLevel::Off) duties.emplace(kRepairDuty);
  return duties;
}

}  // namespace

Writers::Writers(kube::Api& api, const Clock& clock, cluster::ClusterWatch& watch,
                 const std::function<labels::Settings()>& settings, log::Problems& problems,
                 const WriterOptions& options, std::uint64_t seed)
    : context_{api,
               clock,
               watch.fleet(),
               problems,
               board_,
               settings,
               [this, duties = dutiesOf(settings().families, options)](std::string_view duty) {
                 return election_ ? election_->holds(duty) : duty == kCleanupDuty || duties.contains(duty);
               },
               options.dryRun,
               [this](const std::string& namespaceName, const std::string& duty, const std::stop_token& stop) {
                 return election_ ? election_->isHeldIn(namespaceName, duty, stop) : Result<bool>(false);
               }},
      labels_(context_, seed),
      groups_(context_),
      collector_(context_),
      healthWriter_(context_, ~seed),
      health_(context_, options.health, healthWriter_, [this] { return labels_.hasBacklog(); }) {
  if (settings().families.gfd) pluginConfig_.emplace(api, clock, watch.fleet(), watch.longestWatch(), seed + 1);
  if (options.health.taints && !settings().families.nfd) watch.add(kindOf<DaemonSet>());
  subscribe(watch);
  if (options.health.writesCondition || options.health.taints || options.repair.policy.level > RepairLevel::Off) {
    RepairOptions repair = options.repair;
    repair.policy.writer = settings().homeNamespace;
    repair.policy.hasJob = repair.job.has_value();
    repair_.emplace(context_, watch, repair, [this] { return isLeader(); }, seed + 2);
  }
  if (options.dryRun) {
    log::info("dry run: printing label changes, and writing nothing");
    return;
  }
  kube::ElectionOptions election = options.election;
  election.duties = dutiesOf(context_.settings().families, options);
  election_.emplace(api, clock, election, problems, seed);
}

void Writers::subscribe(cluster::ClusterWatch& watch) {
  using Change = cluster::LiveFleet::Change;
  cluster::LiveFleet& fleet = watch.fleet();
  const labels::Families families = context_.settings().families;
  std::vector<ObjectKind> kinds = families.neededKinds();
  if (families.nfd) kinds.push_back(kindOf<DaemonSet>());
  for (const ObjectKind kind : kinds) watch.add(kind);
  if (families.nfd) watch.add(kindOf<FeatureGroup>());

  // This comes first, so that no label is planned with a new policy and the old ConfigMap.
  fleet.subscribe({kindOf<ClusterPolicy>()}, [this, &fleet](const Change& change) {
    if (change.kind == kindOf<ClusterPolicy>()) followPluginConfig(fleet);
  });
  kinds.insert(kinds.end(), {kindOf<Node>(), kindOf<StoredReport>(), kindOf<StorageClass>(), kindOf<ConfigMap>()});
  fleet.subscribe(kinds, [this](const Change& change) {
    const bool isIgnored = change.kind == kindOf<Namespace>() && !context_.settings().nfd->master.namespaceSelector;
    if ((isIgnored && !change.isOfList) || (change.node.empty() && !change.concernsEveryNode())) return;
    labels_.touch(change.node);
    groupWork_.notify();
    collectorWork_.notify();
  });
  fleet.subscribe({kindOf<FeatureGroup>()}, [this](const Change&) { groupWork_.notify(); });
  fleet.subscribe({kindOf<Node>(), kindOf<StoredReport>()},
                  [this](const Change& change) { health_.touch(change.node); });
  fleet.subscribe({kindOf<Pod>(), kindOf<DaemonSet>()}, [this](const Change& change) {
    if (!change.node.empty() || change.concernsEveryNode()) health_.notePods(change.node);
  });
  fleet.subscribe({kindOf<Heartbeat>()}, [this](const Change& change) {
    if (change.kind == kindOf<Heartbeat>() && (change.isOfList || !change.node.empty()))
      health_.noteHeartbeat(change.node);
  });
  followPluginConfig(fleet);
}

void Writers::followPluginConfig(cluster::LiveFleet& fleet) {
  if (!pluginConfig_) return;
  const auto choose = [&]() -> std::optional<kube::Collection> {
    const auto name = fleet.labelInputs()->pluginConfigMap(context_.settings().pluginConfigMap);
    if (!name) return std::nullopt;
    return kube::Collection::named(kindOf<ConfigMap>(), name->name, name->namespaceName);
  };
  pluginConfig_->follow(
      choose, [&](bool toAny) { toAny ? fleet.expect(kindOf<ConfigMap>()) : fleet.confirm(kindOf<ConfigMap>()); });
}

Duration Writers::elect(DutyElection& election, const std::stop_token& stop) {
  const Duration wait = election.step(stop);
  const Names before = std::exchange(held_, election.held());
  Names changed;
  std::ranges::set_symmetric_difference(before, held_, std::inserter(changed, changed.end()));
  if (changed == Names{kCleanupDuty}) {
    health_.touch("");
    if (repair_) repair_->touchAll();
  } else if (!changed.empty()) {
    reconcileAll();
  }
  if (held_.empty()) board_.clear();
  return wait;
}

void Writers::start(Loops& loops) {
  labels_.queue.start(loops);
  healthWriter_.queue.start(loops);
  health_.start(loops);
  if (repair_) repair_->start(loops);
  if (pluginConfig_) pluginConfig_->start(loops);
  if (!election_) return;
  board_.events.start(loops, context_.api, context_.clock);
  if (context_.settings().families.nfd) {
    loops.start(groups_, &groupWork_);
    loops.start(collector_, &collectorWork_);
  }
  loops.start([this, &election = *election_](const std::stop_token& stop) { return elect(election, stop); });
}

void Writers::resign() {
  if (election_) election_->resign();
}

void Writers::reconcileAll() {
  health_.touch("");
  if (repair_) repair_->touchAll();
  labels_.touch("");
  groupWork_.notify();
  collectorWork_.notify();
}

void Writers::writeMetrics(MetricsText& metrics) const {
  metrics.family("gpumuster_leader", "Whether this controller is the one that writes.").sample(isLeader() ? 1 : 0);
  metrics.family("gpumuster_node_writes_total", "Patches of Nodes that the API server accepted.")
      .sample(labels_.writes() + healthWriter_.writes());
  const std::array queues{std::pair("labels", labels_.queue.counts()),
                          std::pair("health", healthWriter_.queue.counts()),
                          std::pair("repair", repair_ ? repair_->counts() : WorkQueue::Counts())};
  metrics.family("gpumuster_queue_waiting", "Nodes that are due to be reconciled.");
  for (const auto& [name, counts] : queues) metrics.sample(counts.waiting, {{"queue", name}});
  metrics.family("gpumuster_queue_failing", "Nodes whose last write failed or was refused. The log has the cause.");
  for (const auto& [name, counts] : queues) metrics.sample(counts.failing, {{"queue", name}});
  health_.writeMetrics(metrics);
  board_.writeMetrics(metrics);
}

}  // namespace gpumuster::controllers
