#include "apps/controller/server.h"

#include <algorithm>

#include "akash/capacity.h"
#include "akash/storage.h"
#include "apps/common/process.h"
#include "apps/controller/ceph_follower.h"
#include "base/loop.h"
#include "base/text.h"
#include "kube/moving_watcher.h"
#include "net/certificate_files.h"
#include "serve/akash_server.h"
#include "serve/health_metrics.h"
#include "serve/ledger_scrape.h"
#include "serve/own_metrics.h"
#include "serve/routes.h"

namespace gpumuster::apps {
namespace {

// Connects the sources to the servers and the label writer, and owns their threads.
class Server {
 public:
  Server(ServerOptions options, sources::Selection selection, host::ScanOptions scan,
         const sources::SettingsOptions& settings)
      : options_(std::move(options)),
        selection_(std::move(selection)),
        scan_(std::move(scan)),
        settings_(settings, [this] { onChange(ObjectKind::StorageClass, ""); }),
        follower_(selection_, scan_, options_.timing, problems_,
                  [this](ObjectKind kind, const std::string& key) { onChange(kind, key); }) {}

  Result<> run() {
    TRY(settings_.loadFiles());
    TRY(follower_.prepare());
    if (options_.writesLabels) prepareWriters();
    if (selection_.cluster) prepareCeph();

    const serve::PictureSource source = [this] { return picture(); };
    const serve::Gate gate(selection_.cluster.get(), selection_.cluster && selection_.cluster->isInPod(),
                           options_.gate);
    serve::Router router(source, backend(), gate, [this](serve::ScrapeAccess access) { return metrics(access); });
    const auto http = TRY(serveHttp(router));
    const auto grpc = TRY(serve::AkashServer::start(
        options_.grpcAddress, [this] { return fleet_.readiness(); }, source, options_.akashResend, pictureChanged_));
    log::info("reading {}", selection_.description);
    log::info("serving HTTP on {}", http->address().text());
    if (certificate_) log::info("it takes TLS, with the certificate in {}", options_.tlsCertificateFile);
    log::info("serving gRPC on {}", grpc->address().text());
    {
      economizeOnMemory(256 << 10);
      Loops loops;
      startLoops(loops);
      waitForTermination();
    }
    if (writers_) writers_->resign();
    return {};
  }

 private:
  labels::Settings labelSettings() { return {options_.labels, settings_.current(), settings_.currentNfd()}; }

  Result<std::unique_ptr<net::HttpServer>> serveHttp(serve::Router& router) {
    const auto handler = [&router](const auto& request) { return router.answer(request); };
    if (options_.tlsCertificateFile.empty()) return net::HttpServer::start(options_.httpAddress, handler);
    TRY(certificate_.emplace(options_.tlsCertificateFile, options_.tlsKeyFile).load());
    return net::HttpServer::start(options_.httpAddress, handler, [this] { return certificate_->current(); });
  }

  views::Picture latest() {
    return {fleet_.fleet(), settings_.current(), selection_.description, selection_.now(), {}, bookkeeper_};
  }

  Result<views::Picture> picture() {
    TRY(fleet_.readiness());
    return latest();
  }

  Result<views::Picture> accounts() {
    if (const auto gap = fleet_.ledgerGap()) return unavailable("{}", gap->reason);
    return latest();
  }

  serve::Backend backend() {
    return {[this](const std::string&) { return accounts(); },
            [this](const std::string& node) {
              // One that writes no labels explains them all, as `serve` does.
              labels::Settings settings = labelSettings();
              const auto isWritten = [&](std::string_view family) { return settings.families.include(family); };
              if (std::ranges::none_of(labels::kFamilyNames, isWritten)) settings.families = labels::kAllFamilies;
              return serve::NodeExplanation::of(node, selection_, scan_, settings);
            },
            [this](const auto& choice, const auto& stop) { return serve::probeIn(selection_, choice, stop); }};
  }

  // A change of the settings counts as one of the storage classes: either can affect every node.
  void onChange(ObjectKind kind, const std::string& key) {
    // A first list of any kind can be what readiness waited for.
    if (kind == ObjectKind::Heartbeat && writers_) writers_->onChange(kind, key);
    if (kind == ObjectKind::Heartbeat || (isLedgerKind(kind) && !key.empty())) return;
    const bool ofStorage =
        kind == ObjectKind::StorageClass || kind == ObjectKind::Volume || kind == ObjectKind::CephCluster;
    if (ceph_ && ofStorage) ceph_->touch();
    if (kind == ObjectKind::CephCluster) return;
    pictureChanged_.notify();
    if (kind == ObjectKind::StorageClass) storageChanged_.notify();
    if (kind == ObjectKind::ClusterPolicy) followPluginConfig();
    if (writers_) writers_->onChange(kind, key);
  }

  void followPluginConfig() {
    if (!pluginConfig_) return;
    const auto choose = [this]() -> std::optional<kube::Collection> {
      const auto name = fleet_.labelInputs()->pluginConfigMap(options_.labels.pluginConfigMap);
      return name ? std::optional(kube::Collection::named(ObjectKind::ConfigMap, name->name, name->namespaceName))
                  : std::nullopt;
    };
    pluginConfig_->follow(choose, [this](bool toAny) {
      toAny ? fleet_.expect(ObjectKind::ConfigMap) : fleet_.confirm(ObjectKind::ConfigMap);
    });
  }

  net::Reply metrics(serve::ScrapeAccess access) {
    const std::scoped_lock lock(scraping_);
    MetricsText text;
    serve::writeScrapeAccess(access, text);
    serve::writeSourceMetrics(fleet_, selection_.cluster.get(), text);
    if (writers_) writers_->writeMetrics(text);
    const bool withheld = serve::writeWithheld(fleet_, writers_ && !writers_->isLeader(), text);
    if (withheld) {
      scrape_.forget();
      return {200, text.take(), kMetricsContentType};
    }
    const views::Picture now = latest();
    serve::writeFleetHealthMetrics(*now.fleet, text);
    if (selection_.local) serve::writeLocalReadings(*now.fleet, options_.compat.dcgm, text);
    return {.body = text.take() + audit_.text(now),
            .contentType = kMetricsContentType,
            .more = scrape_.of(*now.ledger(), now.now, access)};
  }

  void prepareWriters() {
    const labels::Families& families = options_.labels.families;
    for (const ObjectKind kind : Writers::furtherKinds(families)) follower_.watchAlso(kind);
    const std::string identity = fmt::format("{}_{:08x}", host::machineName(host::HostRoot("/")), randomSeed() >> 32);
    WriterOptions writing{options_.health, {options_.namespaceName, kLeaderLease, identity, options_.leaseDuration}};
    if (options_.dryRun) writing.dryRun = [](const std::string& text) { exitStatus(print(text)); };
    writers_.emplace(
        *selection_.cluster, systemClock(), fleet_, [this] { return labelSettings(); }, problems_, writing,
        randomSeed());
    if (families.gfd) pluginConfig_.emplace(*selection_.cluster, systemClock(), fleet_, follower_.longestWatch());
    followPluginConfig();
  }

  void prepareCeph() {
    const auto offered = [this] {
      return akash::offeredCephClusters(fleet_.labelInputs()->storageClasses, *settings_.current());
    };
    ceph_.emplace(*selection_.cluster, fleet_, problems_, options_.cephRefresh, follower_.longestWatch(), offered,
                  [this] {
                    pictureChanged_.notify();
                    storageChanged_.notify();
                  });
  }

  Duration logSkippedStorage() {
    if (!fleet_.readiness()) return 1s;
    std::vector<std::string> lines;
    const auto fleet = fleet_.fleet();
    for (const auto& verdict : akash::judgeStorage(*fleet, *settings_.current())) {
      const bool awaitsCeph =
          ceph_ && verdict.offered && akash::isCeph(*fleet->storageClass(verdict.name)) && fleet->ceph.empty();
      if (verdict.measured || awaitsCeph) continue;
      lines.push_back(verdict.summary() + "; " + verdict.action);
      if (std::ranges::find(loggedStorage_, lines.back()) == loggedStorage_.end()) log::warning("{}", lines.back());
    }
    loggedStorage_ = std::move(lines);
    return kUntilWoken;
  }

  void startLoops(Loops& loops) {
    follower_.start(loops);
    if (certificate_) loops.start(*certificate_);
    if (pluginConfig_) pluginConfig_->start(loops);
    loops.start([this](const std::stop_token& stop) { return settings_.stepFiles(stop); });
    loops.start([this](const std::stop_token& stop) { return settings_.stepDownload(stop); });
    if (!writers_ || options_.labels.families.akash)
      loops.start([this](const std::stop_token&) { return logSkippedStorage(); }, &storageChanged_);
    if (ceph_) ceph_->start(loops);
    if (writers_) writers_->start(loops);
  }

  const ServerOptions options_;
  const sources::Selection selection_;
  const host::ScanOptions scan_;
  log::Problems problems_;
  Wakeup pictureChanged_;
  Wakeup storageChanged_;

  sources::SettingsLoader settings_;
  sources::FleetFollower follower_;
  sources::LiveFleet& fleet_ = follower_.fleet();
  const std::shared_ptr<ledger::Bookkeeper> bookkeeper_ = std::make_shared<ledger::Bookkeeper>();
  /// Guards the next two.
  std::mutex scraping_;
  serve::LedgerScrape scrape_{options_.compat};
  serve::AuditMetrics audit_;
  std::optional<net::CertificateFiles> certificate_;
  std::optional<kube::MovingWatcher> pluginConfig_;
  std::optional<CephFollower> ceph_;
  std::optional<Writers> writers_;
  std::vector<std::string> loggedStorage_;
};

}  // namespace

Result<> runServer(ServerOptions options, const sources::SourceOptions& sources, sources::SettingsOptions settings) {
  sources::Selection selection;
  if (options.writesLabels) {
    selection = sources::emptySelection(sources);
    if (sources.prometheus.isNamed()) TRY(sources::Prometheus::at(sources.prometheus));
    options.health.maxPercent = sources.maxWithheldPercent;
    selection.cluster =
        std::make_unique<kube::Client>(kube::ConfigSearch::fromEnvironment(sources.kubeconfig, sources.context));
    selection.description = selection.cluster->describe().value_or("the cluster");
    options.labels.homeNamespace = options.namespaceName.empty()
                                       ? selection.cluster->defaultNamespace().value_or("default")
                                       : options.namespaceName;
  } else {
    selection = TRY(sources::selectSources(sources));
  }
  settings.writesLabels = options.writesLabels && options.labels.families.akash;
  settings.forController = options.writesLabels;
  becomeDaemon();
  return Server(std::move(options), std::move(selection), sources.scan, settings).run();
}

}  // namespace gpumuster::apps
