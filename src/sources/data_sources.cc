#include "sources/data_sources.h"

#include <algorithm>
#include <future>

#include "base/log.h"
#include "base/text.h"
#include "cluster/ceph.h"
#include "cluster/fleet_store.h"
#include "cluster/forbidden_kinds.h"
#include "gpus/cards.h"
#include "kube/discovery.h"
#include "kube/lister.h"
#include "model/queue_objects.h"
#include "net/url.h"
#include "sources/external_health.h"
#include "sources/input_files.h"
#include "sources/local_machine.h"
#include "sources/saved_files.h"

namespace gpumuster::sources {
namespace {

constexpr std::size_t kMaxSkipsLogged = 20;
constexpr std::string_view kClusterCheck = "cluster";

Error noNodeIn(const std::string& source) {
  return unavailable("no Node is in {}; save one with 'kubectl get nodes,pods -A -o json'", source);
}

void warnOfUnread(const DataSources& dataSources) {
  for (const auto* list : {&dataSources.unreadFiles, &dataSources.passedOverFiles}) {
    for (const Unchecked& one : std::span(*list).first(std::min(list->size(), kMaxSkipsLogged)))
      log::warning("not read: {}{}", one.check == "files" ? "" : one.check + ": ", one.reason);
    if (list->size() > kMaxSkipsLogged) log::warning("not read: {} more", list->size() - kMaxSkipsLogged);
  }
}

Result<> readFiles(const SourceOptions& options, DataSources& dataSources) {
  const std::vector<std::string>& paths = options.files;
  std::vector<Object>& objects = dataSources.saved;
  dataSources.filesStamp = stampOf(paths);
  dataSources.readAt = systemClock().wallTime();
  SavedObjects saved = TRY(readSavedObjects(paths, options.recorder));
  const std::vector<std::string>& skipped = saved.skipped;
  objects = std::move(saved.objects);
  dataSources.snapshot = std::move(saved.snapshot);
  dataSources.schedulerScrapes = std::move(saved.schedulerScrapes);
  dataSources.captures = std::move(saved.captures);
  dataSources.unreadFiles = std::move(saved.unread);
  dataSources.passedOverFiles = std::move(saved.passedOver);
  if (!saved.inventories.empty() && !options.takesInventory)
    return invalid("{} holds an Akash inventory, which only 'audit', 'fit' and 'sdl render' read", join(paths, ", "));
  if (saved.inventories.size() > 1)
    return invalid("{} holds a second Akash inventory; ask about one provider at a time", join(paths, ", "));
  if (!saved.inventories.empty()) dataSources.inventory = std::move(saved.inventories.front());
  const auto has = [&](ObjectKind kind) { return std::ranges::find(objects, kind, &Object::kind) != objects.end(); };
  const bool isEmpty = objects.empty() && dataSources.captures.empty() && !dataSources.inventory &&
                       !dataSources.snapshot && dataSources.schedulerScrapes.empty();
  for (const auto* list : {&dataSources.unreadFiles, &dataSources.passedOverFiles}) {
    if (isEmpty && skipped.empty() && !list->empty() && !options.prometheus.isNamed() && !dataSources.cluster &&
        !dataSources.local)
      return invalid("nothing in {} could be read; {}", join(paths, ", "), list->front().reason);
  }
  if (objects.empty() && !skipped.empty()) return invalid("{}", skipped.front());
  for (std::size_t i = 0; i < std::min(skipped.size(), kMaxSkipsLogged); ++i) log::warning("skipping {}", skipped[i]);
  if (skipped.size() > kMaxSkipsLogged) log::warning("skipping {} more", skipped.size() - kMaxSkipsLogged);
  // An answer about health lists them itself.
  if (!options.isOfHealth) warnOfUnread(dataSources);
  if (!skipped.empty())
    dataSources.unreadFiles.push_back(
        {"files", printable(fmt::format("{} could not be read, such as {}", counted(std::ssize(skipped), "object"),
                                        skipped.front()),
                            500)});

  const bool hasHealthInput =
      options.isOfHealth && (!dataSources.captures.empty() || dataSources.snapshot || options.prometheus.isNamed());
  if (!dataSources.cluster && !dataSources.local && !dataSources.inventory && !has(kindOf<Node>())) {
    dataSources.lackOfNodes = noNodeIn(join(paths, ", "));
    if (!hasHealthInput && options.isOfHealth) warnOfUnread(dataSources);
    if (!hasHealthInput) return *dataSources.lackOfNodes;
  }
  const bool isIdle = !dataSources.snapshot && has(kindOf<Node>()) && !has(kindOf<Pod>());
  dataSources.lacksPods = isIdle && !dataSources.cluster;
  if (options.needsPods && isIdle) log::warning("the saved files hold no pods, so their nodes count as idle");
  return {};
}

// Where a fleet's objects go as they are read.
struct Intake : FleetStore {
  cluster::Recorder* recorder = nullptr;
  std::vector<ObjectKind> forbidden;

  void take(const Object& object) {
    put(object);
    if (recorder != nullptr) recorder->keep(object);
  }
};

using Listed = Result<std::vector<Object>>;

Result<> takeListed(Intake& store, const kube::Collection& collection, const Listed& objects) {
  if (objects) {
    for (const auto& object : *objects) store.take(object);
    store.noteListed(collection.kind);
    return {};
  }
  const bool essential = collection.kind == kindOf<Node>() || collection.kind == kindOf<Pod>() ||
                         (collection.kind == kindOf<ResourceClaim>() && store.hasGpuSlices());
  const Error& error = objects.error();
  if (essential || (!cluster::isForbidden(error) && error.kind != ErrorKind::NotFound)) return error;
  // A cluster with nothing installed has no CRD, and that is fine.
  if (error.kind == ErrorKind::NotFound) return {};
  log::warning("going on without {}: {}", kube::displayName(collection.kind), error.message);
  store.forbidden.push_back(collection.kind);
  return {};
}

Result<> listInto(Intake& store, kube::Api& api, const kube::Collection& collection, const Progress& progress) {
  kube::ObjectTap tap;
  if (store.recorder != nullptr)
    tap = [&](const Object& object, std::string_view text) { store.recorder->note(object, text); };
  return takeListed(
      store, collection,
      kube::listAll(api, collection, [&](std::size_t count) { progress(collection.plural(), count); }, tap));
}

Result<> listForLedger(kube::Api& api, Intake& store, const Progress& progress) {
  for (const kube::Kind& kind : kube::allKinds()) {
    if (kind.use == kube::Use::Ledger && (kind.isInUse == nullptr || kind.isInUse(*store.fleet())))
      TRY(listInto(store, api, kube::Collection::of(kind.id), progress));
  }
  return {};
}

// Without any of these, the rest can still be answered. The fleet names those that were not listed.
void listAuxiliary(kube::Use use, kube::Api& api, Intake& store, const Progress& progress) {
  const auto groups = kube::servedGroups(api);
  kube::ObjectTap tap;
  if (store.recorder != nullptr)
    tap = [&](const Object& object, std::string_view text) { store.recorder->note(object, text); };
  for (const ObjectKind kind : kube::kindsFor(use)) {
    const kube::Kind& info = kube::infoOf(kind);
    const bool isAbsent = info.isOptional && groups && !groups->contains(cut(info.apiVersion, "/").first);
    const Listed objects = isAbsent ? Listed()
                                    : kube::listAll(
                                          api, kube::Collection::of(kind),
                                          [&](std::size_t count) { progress(std::string(info.plural), count); }, tap);
    if (objects) std::ranges::for_each(*objects, [&](const Object& object) { store.take(object); });
    if (objects || objects.error().kind == ErrorKind::NotFound) {
      store.noteListed(kind);
    } else if (!cluster::isForbidden(objects.error())) {
      log::warning("going on without {}: {}", kube::displayName(kind), objects.error().message);
    }
  }
  // A ClusterQueue chooses namespaces by their labels, and kured keeps its lock on a DaemonSet.
  const auto fleet = store.fleet();
  const bool isOfJobs = use == kube::Use::Jobs;
  const ObjectKind further = isOfJobs ? kindOf<Namespace>() : kindOf<DaemonSet>();
  const bool isNeeded =
      isOfJobs ? !fleet->jobInputs->others.all<ClusterQueue>().empty() : !!fleet->repairInputs->budget;
  if (!isNeeded || fleet->listedKinds.contains(further)) return;
  const Listed objects = kube::listAll(api, kube::Collection::of(further), [](std::size_t) {}, tap);
  for (const Object& one : objects.value_or(std::vector<Object>())) store.take(one);
}

kube::Collection collectionIn(const Scope& scope, ObjectKind kind) {
  if (scope.node.empty()) return kube::Collection::of(kind);
  if (kind == kindOf<Node>() || kind == kindOf<StoredReport>()) return kube::Collection::named(kind, scope.node);
  kube::Collection collection = kube::Collection::of(kind);
  if (kind == kindOf<NodeFeature>() && !labelSyntaxError(kNodeNameLabel, scope.node))
    collection.selector = "labelSelector=" + net::percentEncode(fmt::format("{}={}", kNodeNameLabel, scope.node));
  return kind == kindOf<Pod>() ? kube::Collection::podsOn(scope.node) : collection;
}

Result<> listCluster(kube::Api& api, const Scope& scope, Intake& store, const Progress& progress) {
  // The two longest lists are read side by side, unless a recorder must see each object.
  std::future<Listed> reports;
  for (const ObjectKind kind : scope.kinds) {
    if (kind == kindOf<Pod>() && store.recorder == nullptr &&
        std::ranges::count(scope.kinds, kindOf<StoredReport>()) > 0) {
      reports = std::async(std::launch::async, [&] {
        return kube::listAll(api, collectionIn(scope, kindOf<StoredReport>()), [](std::size_t) {});
      });
    }
    const kube::Collection collection = collectionIn(scope, kind);
    TRY(kind == kindOf<StoredReport>() && reports.valid() ? takeListed(store, collection, reports.get())
                                                          : listInto(store, api, collection, progress));
    if (const auto name = kind == kindOf<ClusterPolicy>() && scope.withPluginConfig
                              ? store.labelInputs()->pluginConfigMap(scope.pluginConfigMap)
                              : std::nullopt) {
      TRY(listInto(store, api, kube::Collection::named(kindOf<ConfigMap>(), name->name, name->namespaceName),
                   progress));
    }
  }
  if (scope.withJobs) listAuxiliary(kube::Use::Jobs, api, store, progress);
  if (scope.withRepairs) listAuxiliary(kube::Use::Repair, api, store, progress);
  return scope.withLedger ? listForLedger(api, store, progress) : Result<>();
}

// A class that cannot be measured is no reason to fail: it carries the problem.
Result<> measureCeph(kube::Client& client, const Names& ids, Intake& store, const Progress& progress) {
  if (ids.empty()) return {};
  TRY(listInto(store, client, kube::Collection::of(kindOf<CephCluster>()), progress));
  std::vector<CephUsage> usage;
  for (const auto& id : ids) {
    auto pools = cluster::askCeph(client, id, store.cephClusters(), {});
    usage.push_back(pools ? CephUsage{id, std::move(*pools)} : CephUsage{id, std::nullopt, pools.error().message});
  }
  store.setCephUsage(std::move(usage));
  return {};
}

Result<> readCluster(kube::Client& client, const Scope& scope, Intake& store, const Progress& progress) {
  TRY(listCluster(client, scope, store, progress));
  if (!scope.cephClusters) return {};
  return measureCeph(client, scope.cephClusters(store.labelInputs()->storageClasses), store, progress);
}

// A report has been judged by its daemon's own flags.
void noteUnappliedExpectations(const health::Limits& limits, Intake& store) {
  if (limits.expectedCards.empty() && limits.expectedPorts.empty() && limits.expectedGigabits.empty()) return;
  const auto fleet = store.fleet();
  std::vector<std::string> names;
  for (const auto& state : fleet->nodes) {
    if (knowsCards(state->report()) && !state->external) names.push_back(state->node->name);
  }
  if (names.empty()) return;
  ExternalHealthIndex index = *fleet->externalHealth;
  index.unread.push_back(
      {"expectations",
       fmt::format("the --expect flags cannot be applied to the reports of {}; give them to gpumuster-node",
                   nameSome(names))});
  store.setExternalHealth(std::make_shared<const ExternalHealthIndex>(std::move(index)));
}

// Any ConfigMap may hold a secret, so a snapshot gets only the device plugin's.
void takeSaved(const std::vector<Object>& objects, const Scope& scope, Intake& store) {
  std::vector<Shared<ConfigMap>> configMaps;
  for (const Object& object : objects) {
    const auto map = store.recorder != nullptr ? object.as<ConfigMap>() : nullptr;
    map ? configMaps.push_back(map) : void(store.take(object));
  }
  const auto plugins = configMaps.empty() ? std::nullopt : store.labelInputs()->pluginConfigMap(scope.pluginConfigMap);
  for (const auto& map : configMaps) {
    if (plugins && map->name == plugins->name) store.take(map);
  }
}

}  // namespace

Error noSuchNode(const std::string& name, const std::string& description) {
  return {ErrorKind::NotFound,
          fmt::format("there is no node {} in {}; see 'gpumuster nodes'", printable(name, 300), description)};
}

std::optional<Error> unreadCluster(const Fleet& fleet) {
  const std::vector<Unchecked>& unread = fleet.externalHealth->unread;
  const auto found = std::ranges::find(unread, kClusterCheck, &Unchecked::check);
  return found == unread.end() ? std::nullopt : std::optional(unavailable("{}", found->reason));
}

DataSources noDataSources(const SourceOptions& options) {
  return {.prometheus = options.prometheus,
          .limits = options.scan.limits,
          .maxWithheldPercent = options.maxWithheldPercent,
          .recorder = options.recorder,
          .options = options};
}

Result<DataSources> withFilesReadAgain(const DataSources& earlier) {
  DataSources dataSources = noDataSources(earlier.options);
  std::tie(dataSources.cluster, dataSources.local, dataSources.description) =
      std::tie(earlier.cluster, earlier.local, earlier.description);
  TRY(readFiles(earlier.options, dataSources));
  return dataSources;
}

Result<DataSources> selectSources(const SourceOptions& options) {
  DataSources dataSources = noDataSources(options);
  dataSources.local = options.local;
  std::vector<std::string> names;
  const bool clusterNamed = !options.kubeconfig.empty() || !options.context.empty();
  if (clusterNamed || (!options.local && options.files.empty())) {
    auto client =
        std::make_unique<kube::Client>(kube::ConfigSearch::fromEnvironment(options.kubeconfig, options.context));
    const auto name = client->describe();
    if (!name && name.error().kind == ErrorKind::Unconfigured) {
      // That is kubectl's reading too, but it may well be a slip.
      if (const std::string listed = environment("KUBECONFIG"); !listed.empty() && listed != "/dev/null") {
        log::warning("KUBECONFIG is {}, but {}", listed, name.error().message);
      }
      dataSources.local = !(options.isOfHealth && options.prometheus.isNamed());
      if (dataSources.local) names.emplace_back("this machine (no cluster is configured)");
    } else {
      dataSources.cluster = std::move(client);
      names.push_back(name.value_or("the cluster"));
    }
  }
  if (!options.files.empty()) TRY(readFiles(options, dataSources));
  for (const auto& file : options.files) names.push_back(file == "-" ? "standard input" : file);
  if (options.local)
    names.push_back(options.scan.root == "/" ? "this machine" : "the machine under " + options.scan.root);
  if (options.prometheus.isNamed())
    names.push_back("Prometheus at " + TRY(Prometheus::at(options.prometheus)).origin());
  dataSources.description = join(names, " and ");
  if (!dataSources.cluster && !dataSources.local && options.files.empty())
    dataSources.lackOfNodes = noNodeIn(dataSources.description);
  return dataSources;
}

Result<Shared<Fleet>> readFleetOnce(const DataSources& dataSources, const node::ScanOptions& scan, const Scope& scope,
                                    const Progress& progress) {
  Intake store;
  store.recorder = dataSources.recorder;
  std::vector<Object> local;
  if (dataSources.local) {
    const node::Scan machine = TRY(node::scanOnce(scan));
    local = localObjects(node::HostRoot(scan.root), machine);
  }
  for (const auto& object : local) store.take(object);
  takeSaved(dataSources.saved, scope, store);
  if (dataSources.takenAt()) {
    store.setTakenAt(dataSources.takenAt());
    store.setCephUsage(dataSources.snapshot->ceph);
    store.setExternalHealth(std::make_shared<const ExternalHealthIndex>(dataSources.snapshot->externalHealth));
  }
  const Result<> listed = dataSources.cluster ? readCluster(*dataSources.cluster, scope, store, progress) : Result<>();
  if (!listed && !(scope.mayLackCluster && dataSources.prometheus.isNamed())) return listed.error();
  if (!listed) {
    // A part of the cluster would show held cards as free.
    store = {};
    for (const auto& object : local) store.take(object);
    takeSaved(dataSources.saved, scope, store);
  }
  if (ExternalHealthSource external(dataSources); !external.isEmpty() && scope.withLedger) {
    ExternalHealthIndex said = *external.consult(*store.fleet(), {});
    if (!listed) said.unread.push_back({std::string(kClusterCheck), listed.error().message});
    store.setExternalHealth(std::make_shared<const ExternalHealthIndex>(std::move(said)));
  }
  if (scope.mayLackCluster && !dataSources.local) noteUnappliedExpectations(dataSources.limits, store);
  if (!store.forbidden.empty())
    store.setExternalHealth(cluster::namingForbidden(store.fleet()->externalHealth, store.forbidden));
  return health::Withholder(dataSources.maxWithheldPercent).apply(store.fleet());
}

}  // namespace gpumuster::sources
