#include "cmd/cli/prune.h"

#include "base/log.h"
#include "base/text.h"
#include "cmd/cli/server.h"
#include "cmd/common/process.h"
#include "health/cluster/taint_gate.h"
#include "kube/decode.h"
#include "kube/lister.h"
#include "kube/writes.h"
#include "model/health_record.h"
#include "model/repair_json.h"
#include "repair/next_step.h"

namespace gpumuster::cmd {
namespace {

using kube::Collection;

template <class T>
Result<std::vector<Shared<T>>> list(kube::Api& api, const Collection& collection) {
  std::vector<Shared<T>> all;
  for (const Object& object : TRY(kube::listAll(api, collection, [](std::size_t) {}))) all.push_back(object.as<T>());
  return all;
}

class Pruner {
 public:
  Pruner(kube::Api& api, const labels::PruneOptions& options, bool apply)
      : api_(api), options_(options), apply_(apply) {}

  Result<bool> run() {
    const auto nodes = TRY(list<Node>(api_, Collection::of(kindOf<Node>())));
    if (!options_.force) {
      daemonSets_ = TRY(list<DaemonSet>(api_, Collection::of(kindOf<DaemonSet>()))
                            .in("cannot tell which labels DaemonSets depend on"));
    }
    if (options_.inherited) {
      for (const auto& report : TRY(list<StoredReport>(api_, Collection::of(kindOf<StoredReport>()))))
        reports_.emplace(report->name, report);
    } else if (!options_.kept) {
      warnOfController();
    }
    for (const auto& node : nodes) {
      const labels::Pruning pruning = labels::planPruning({node, reports_[node->name]}, daemonSets_, options_);
      const auto removed = apply_ ? prune(node) : Result<>();
      if (!removed) fail(removed.error().in(node->name));
      if (removed) TRY(show(*node, pruning));
    }
    const labels::Families& families = options_.families;
    if (!options_.inherited && !options_.kept && families.akash && families.nfd && families.gfd && families.amd) {
      for (const auto& node : nodes) {
        if (const auto removed = pruneHealth(*node); !removed) fail(removed.error().in(node->name));
      }
      TRY(pruneReports());
    }

    log::info("{} {}{}", apply_ ? "removed" : "would remove", counted(removed_, "item"),
              apply_ || removed_ == 0 ? "" : "; pass --apply to do so");
    if (held_ > 0) log::warning("keeping the {} marked with !; --force removes those too", counted(held_, "item"));
    return !failed_ && (!apply_ || held_ == 0);
  }

 private:
  void fail(const Error& error) {
    log::write(log::Level::Error, error.message);
    failed_ = true;
  }

  void warnOfController() {
    for (const auto& lease : list<Heartbeat>(api_, Collection::named(kindOf<Heartbeat>(), controllers::kLeaderLease))
                                 .value_or(std::vector<Shared<Heartbeat>>())) {
      if (lease->held && !lease->isStale(api_.serverTime(systemClock())))
        log::warning("a controller holds the Lease {}, and will write its labels again; stop it first", lease->key);
    }
  }

  Result<> show(const Node& node, const labels::Pruning& pruning) {
    std::string text;
    for (const auto& change : pruning.plan.changes)
      text += printable(fmt::format("{}  - {}  # {}", node.name, change.subject(), change.reason)) + '\n';
    for (const auto& change : pruning.held)
      text += printable(fmt::format("{}  ! {}  # kept: {}", node.name, change.subject(), change.reason)) + '\n';
    removed_ += std::ssize(pruning.plan.changes);
    held_ += std::ssize(pruning.held);
    return print(text);
  }

  // Each patch holds for one version of the node, and resources take one of their own.
  Result<> prune(Shared<Node> node) {
    constexpr int kMaxPatches = 10;
    for (int patches = 0; patches < kMaxPatches; ++patches) {
      const labels::Plan plan = labels::planPruning({node, reports_[node->name]}, daemonSets_, options_).plan;

      if (plan.changes.empty()) return {};
      const auto reply =
          kube::patchNode(api_, *node, labels::patchFor(plan, *node, labels::nextChanges(plan.changes)), {});
      if (reply) {
        node = TRY(kube::decodeObject(kindOf<Node>(), *reply)).as<Node>();
        continue;
      }
      if (reply.error().kind != ErrorKind::Conflict && reply.error().kind != ErrorKind::NotFound) return reply.error();
      const auto current = TRY(list<Node>(api_, Collection::named(kindOf<Node>(), node->name)));
      if (current.empty()) return {};
      node = current.front();
    }
    return unavailable("the node keeps changing; is a controller still running?");
  }

  Result<> pruneHealth(const Node& listed) {
    NodePatch patch{repair::pauseLabels(listed, false)};
    std::vector<std::string> items;
    for (const auto& [key, value] : patch.labels) items.push_back("pause of " + key);
    const auto repair = repairOf(listed);
    const bool isInRepair = listed.cordoned && repair && !repair->isOver();
    if (isInRepair) log::warning("{} is in repair, and keeps its cordon until you lift it", listed.name);
    if (!listed.health.status.empty()) items.push_back(fmt::format("condition {}", kHealthCondition));
    if (listed.hasTaint(kFailedTaint)) items.push_back(fmt::format("taint {}", kFailedTaint));
    if (health::taintPatch(listed, std::nullopt, {}).cordoned) items.emplace_back("cordon");
    for (const auto annotation :
         {kAcknowledgedAnnotation, kHealthRecordAnnotation, kRepairAnnotation, kRepairRequestAnnotation}) {
      if (isInRepair && annotation == kRepairAnnotation) continue;
      if (listed.annotations.contains(annotation)) items.push_back(fmt::format("annotation {}", annotation));
      patch.annotations.emplace(annotation, std::nullopt);
    }
    for (const auto& item : items) TRY(print(fmt::format("{}  - {}  # from health\n", listed.name, item)));
    removed_ += std::ssize(items);
    if (!apply_ || items.empty()) return {};
    // Its labels have just been pruned, so it has a newer version.
    for (const auto& node : TRY(list<Node>(api_, Collection::named(kindOf<Node>(), listed.name)))) {
      const NodePatch untainting = health::taintPatch(*node, std::nullopt, {});
      patch.taints = untainting.taints;
      patch.cordoned = untainting.cordoned;
      const std::string reply = TRY(kube::patchNode(api_, *node, patch, {}));
      const auto patched = TRY(kube::decodeObject(kindOf<Node>(), reply)).as<Node>();
      if (!patched->health.status.empty())
        TRY(api_.call(kube::patchHealthCondition(*patched, {}, systemClock().wallTime()), {}));
    }
    return {};
  }

  Result<> pruneReports() {
    for (const ObjectKind kind : {kindOf<StoredReport>(), kindOf<Heartbeat>()}) {
      const auto objects = kube::listAll(api_, Collection::of(kind), [](std::size_t) {});
      if (!objects && objects.error().kind != ErrorKind::NotFound) fail(objects.error());
      for (const auto& object : objects.value_or(std::vector<Object>())) {
        const std::string key = Object(object).key();
        const auto [first, second] = cut(key, "/");
        const ObjectReference target{kind, std::string(second.empty() ? "" : first),
                                     std::string(second.empty() ? first : second)};
        if (const auto reply = apply_ ? api_.call(kube::deleteObject(target), {}) : std::string();
            !reply && reply.error().kind != ErrorKind::NotFound) {
          fail(reply.error());
          break;
        }
        ++removed_;
        TRY(print(fmt::format("- {} {}\n", kube::infoOf(kind).name, key)));
      }
    }
    return {};
  }

  kube::Api& api_;
  const labels::PruneOptions& options_;
  const bool apply_;
  std::vector<Shared<DaemonSet>> daemonSets_;
  std::map<std::string, Shared<StoredReport>> reports_;
  std::int64_t removed_ = 0;
  std::int64_t held_ = 0;
  bool failed_ = false;
};

}  // namespace

Result<bool> runPrune(const labels::PruneOptions& options, bool apply, const sources::SourceOptions& sources) {
  kube::Client client(kube::ConfigSearch::fromEnvironment(sources.kubeconfig, sources.context));
  return Pruner(client, options, apply).run();
}

}  // namespace gpumuster::cmd
