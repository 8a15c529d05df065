#include "sources/selection.h"

#include <algorithm>
#include <future>

#include "base/log.h"
#include "base/text.h"
#include "kube/lister.h"
#include "model/fleet_store.h"
#include "net/url.h"
#include "sources/ceph.h"
#include "sources/local_machine.h"
#include "sources/saved_files.h"
#include "sources/witness_panel.h"

namespace gpumuster::sources {
namespace {

constexpr std::size_t kMaxSkipsLogged = 20;

Result<> readFiles(const SourceOptions& options, Selection& selection) {
  const std::vector<std::string>& paths = options.files;
  std::vector<Object>& objects = selection.saved;
  std::vector<std::string> skipped;
  for (const auto& path : paths) {
    auto read = readSavedObjects(path, options.recorder);
    if (!read && options.isOfHealth && contains(read.error().message, "kubectl get"))
      return invalid("{}; health also reads dmesg, 'nvidia-smi -q', 'rocm-smi --json' and an exporter's scrape",
                     read.error().message);
    SavedObjects saved = TRY(std::move(read));
    if (saved.snapshot) selection.snapshot = std::move(saved.snapshot);
    std::ranges::move(saved.schedulerScrapes, std::back_inserter(selection.schedulerScrapes));
    std::ranges::move(saved.captures, std::back_inserter(selection.captures));
    std::ranges::move(saved.objects, std::back_inserter(objects));
    std::ranges::move(saved.skipped, std::back_inserter(skipped));
    for (auto& inventory : saved.inventories) {
      if (!options.takesInventory)
        return invalid("{} holds an Akash inventory, which only 'audit', 'fit' and 'sdl render' read", path);
      if (selection.inventory)
        return invalid("{} holds a second Akash inventory; ask about one provider at a time", path);
      selection.inventory = std::move(inventory);
    }
  }
  const auto has = [&](ObjectKind kind) { return std::ranges::find(objects, kind, kindOf) != objects.end(); };
  if (objects.empty() && !skipped.empty()) return invalid("{}", skipped.front());
  for (std::size_t i = 0; i < std::min(skipped.size(), kMaxSkipsLogged); ++i) log::warning("skipping {}", skipped[i]);
  if (skipped.size() > kMaxSkipsLogged) log::warning("skipping {} more", skipped.size() - kMaxSkipsLogged);

  const bool isWitnessed =
      options.isOfHealth && (!selection.captures.empty() || selection.snapshot || options.prometheus.isNamed());
  if (!selection.cluster && !selection.local && !selection.inventory && !isWitnessed && !has(ObjectKind::Node)) {
    return unavailable("no Node is in {}; save one with 'kubectl get nodes,pods -A -o json'", join(paths, ", "));
  }
  if (options.needsPods && !selection.snapshot && has(ObjectKind::Node) && !has(ObjectKind::Pod))
    log::warning("the saved files hold no pods, so their nodes count as idle");
  return {};
}

// Where a fleet's objects go as they are read.
struct Intake : FleetStore {
  Recorder* recorder = nullptr;

  void take(const Object& object) {
    put(object);
    if (recorder != nullptr) recorder->keep(object);
  }
};

using Listed = Result<std::vector<Object>>;

Result<> takeListed(Intake& store, const kube::Collection& collection, const Listed& objects) {
  if (objects) {
    for (const auto& object : *objects) store.take(object);
    return {};
  }
  const bool essential = collection.kind == ObjectKind::Node || collection.kind == ObjectKind::Pod ||
                         (collection.kind == ObjectKind::Claim && store.hasGpuSlices());
  const Error& error = objects.error();
  if (essential || (error.kind != ErrorKind::Denied && error.kind != ErrorKind::NotFound)) return error;
  // A cluster with nothing installed has no CRD, and that is fine.
  if (error.kind == ErrorKind::Denied)
    log::warning("going on without {}: {}", kube::displayName(collection.kind), error.message);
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

// Only what the cluster shows signs of using is read, so that no one is warned about a permission that they do not
// need.
Result<> listForLedger(kube::Api& api, Intake& store, const Progress& progress) {
  const auto list = [&](ObjectKind kind) { return listInto(store, api, kube::Collection::of(kind), progress); };
  const auto fleet = store.fleet();
  const auto anyNodeHas = [&](std::string_view prefix) {
    return std::ranges::any_of(fleet->nodes, [&](const auto& state) {
      const auto found = state->node->annotations.lower_bound(prefix);
      return found != state->node->annotations.end() && found->first.starts_with(prefix);
    });
  };
  if (anyNodeHas("volcano.sh/node-vgpu-")) TRY(list(ObjectKind::VolcanoConfig));
  if (anyNodeHas("hami.io/node-")) TRY(list(ObjectKind::HamiConfig));
  TRY(list(ObjectKind::Slice));
  const bool hasClaims =
      std::ranges::any_of(fleet->waiting, [](const auto& pod) { return !pod->devices->claims.empty(); });
  if (!store.hasGpuSlices() && !hasClaims) return {};
  return list(ObjectKind::Claim);
}

kube::Collection collectionIn(const Scope& scope, ObjectKind kind) {
  if (scope.node.empty()) return kube::Collection::of(kind);
  if (kind == ObjectKind::Node || kind == ObjectKind::Report) return kube::Collection::named(kind, scope.node);
  kube::Collection collection = kube::Collection::of(kind);
  if (kind == ObjectKind::NodeFeature && !labelSyntaxError(kNodeNameLabel, scope.node))
    collection.selector = "labelSelector=" + net::percentEncode(fmt::format("{}={}", kNodeNameLabel, scope.node));
  if (kind == ObjectKind::Pod) collection.selector += net::percentEncode(",spec.nodeName=" + scope.node);
  return collection;
}

Result<> listCluster(kube::Api& api, const Scope& scope, Intake& store, const Progress& progress) {
  // The two longest lists are read side by side, unless a recorder must see each object.
  std::future<Listed> reports;
  for (const ObjectKind kind : scope.kinds) {
    if (kind == ObjectKind::Pod && store.recorder == nullptr &&
        std::ranges::count(scope.kinds, ObjectKind::Report) > 0) {
      reports = std::async(std::launch::async, [&] {
        return kube::listAll(api, collectionIn(scope, ObjectKind::Report), [](std::size_t) {});
      });
    }
    const kube::Collection collection = collectionIn(scope, kind);
    TRY(kind == ObjectKind::Report && reports.valid() ? takeListed(store, collection, reports.get())
                                                      : listInto(store, api, collection, progress));
    if (const auto name = kind == ObjectKind::ClusterPolicy && scope.withPluginConfig
                              ? store.labelInputs()->pluginConfigMap(scope.pluginConfigMap)
                              : std::nullopt) {
      TRY(listInto(store, api, kube::Collection::named(ObjectKind::ConfigMap, name->name, name->namespaceName),
                   progress));
    }
  }
  return scope.withLedger ? listForLedger(api, store, progress) : Result<>();
}

// A class that cannot be measured is no reason to fail: it carries the problem.
Result<> measureCeph(kube::Client& client, const Names& ids, Intake& store, const Progress& progress) {
  if (ids.empty()) return {};
  TRY(listInto(store, client, kube::Collection::of(ObjectKind::CephCluster), progress));
  std::vector<CephUsage> usage;
  for (const auto& id : ids) {
    auto pools = askCeph(client, id, store.cephClusters(), {});
    usage.push_back(pools ? CephUsage{id, std::move(*pools)} : CephUsage{id, std::nullopt, pools.error().message});
  }
  store.setCephUsage(std::move(usage));
  return {};
}

// Any ConfigMap may hold a secret, so a snapshot gets only the device plugin's.
void takeSaved(const std::vector<Object>& objects, const Scope& scope, Intake& store) {
  std::vector<Shared<ConfigMap>> configMaps;
  for (const Object& object : objects) {
    const auto* map = store.recorder != nullptr ? std::get_if<Shared<ConfigMap>>(&object) : nullptr;
    map != nullptr ? configMaps.push_back(*map) : void(store.take(object));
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

Selection emptySelection(const SourceOptions& options) {
  return {.prometheus = options.prometheus,
          .limits = options.scan.limits,
          .maxWithheldPercent = options.maxWithheldPercent,
          .recorder = options.recorder};
}

Result<Selection> selectSources(const SourceOptions& options) {
  Selection selection = emptySelection(options);
  selection.local = options.local;
  std::vector<std::string> names;
  const bool clusterNamed = !options.kubeconfig.empty() || !options.context.empty();
  if (clusterNamed ||
      (!options.local && options.files.empty() && !(options.isOfHealth && options.prometheus.isNamed()))) {
    auto client =
        std::make_unique<kube::Client>(kube::ConfigSearch::fromEnvironment(options.kubeconfig, options.context));
    const auto name = client->describe();
    if (!name && name.error().kind == ErrorKind::Unconfigured) {
      // That is kubectl's reading too, but it may well be a slip.
      if (const std::string listed = environment("KUBECONFIG"); !listed.empty() && listed != "/dev/null") {
        log::warning("KUBECONFIG is {}, but {}", listed, name.error().message);
      }
      selection.local = true;
      names.emplace_back("this machine (no cluster is configured)");
    } else {
      selection.cluster = std::move(client);
      names.push_back(name.value_or("the cluster"));
    }
  }
  if (!options.files.empty()) TRY(readFiles(options, selection));
  for (const auto& file : options.files) names.push_back(file == "-" ? "standard input" : file);
  if (options.local)
    names.push_back(options.scan.root == "/" ? "this machine" : "the machine under " + options.scan.root);
  if (options.prometheus.isNamed())
    names.push_back("Prometheus at " + TRY(Prometheus::at(options.prometheus)).origin());
  selection.description = join(names, " and ");
  return selection;
}

Result<Shared<Fleet>> readFleetOnce(const Selection& selection, const host::ScanOptions& scan, const Scope& scope,
                                    const Progress& progress) {
  Intake store;
  store.recorder = selection.recorder;
  if (selection.local) {
    const host::Scan machine = TRY(host::scanOnce(scan));
    for (const auto& object : localObjects(host::HostRoot(scan.root), machine)) store.take(object);
  }
  takeSaved(selection.saved, scope, store);
  if (selection.takenAt()) {
    store.setTakenAt(selection.takenAt());
    store.setCephUsage(selection.snapshot->ceph);
    store.setWitnesses(std::make_shared<const Witnesses>(selection.snapshot->witnesses));
  }
  if (selection.cluster) TRY(listCluster(*selection.cluster, scope, store, progress));
  if (selection.cluster && scope.cephClusters) {
    TRY(measureCeph(*selection.cluster, scope.cephClusters(store.labelInputs()->storageClasses), store, progress));
  }
  if (WitnessPanel panel(selection); !panel.isEmpty() && scope.withLedger)
    store.setWitnesses(panel.consult(*store.fleet(), {}));
  return triage::Withholder(selection.maxWithheldPercent).apply(store.fleet());
}

}  // namespace gpumuster::sources
