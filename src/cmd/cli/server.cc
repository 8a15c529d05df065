#include "cmd/cli/server.h"

#include <algorithm>

#include "akash/capacity.h"
#include "akash/grpc/server.h"
#include "akash/labels.h"
#include "akash/storage.h"
#include "api/http/routes.h"
#include "api/metrics/health_metrics.h"
#include "api/metrics/job_metrics.h"
#include "api/metrics/ledger_scrape.h"
#include "api/metrics/own_metrics.h"
#include "api/metrics/repair_metrics.h"
#include "base/loop.h"
#include "base/text.h"
#include "cluster/forbidden_kinds.h"
#include "cmd/common/process.h"
#include "controllers/ceph_follower.h"
#include "net/certificate_files.h"

namespace gpumuster::cmd {
namespace {

// Connects the sources to the servers and the label writer, and owns their threads.
class Server {
 public:
  Server(ServerOptions options, sources::DataSources dataSources, node::ScanOptions scan,
         const sources::SettingsOptions& settings)
      : options_(std::move(options)),
        cluster_(dataSources.cluster),
        scan_(std::move(scan)),
        settings_(settings, [this] { onSettingsChange(); }),
        follower_(std::move(dataSources), scan_, options_.timing, problems_) {
    fleet_.subscribe(
        {kindOf<Node>(), kindOf<Pod>(), kindOf<StoredReport>(), kindOf<StorageClass>(), kindOf<PersistentVolume>()},
        [this](const auto&) { fleetChanged_.notify(); });
    fleet_.subscribe({kindOf<StorageClass>()}, [this](const auto&) { storageChanged_.notify(); });
  }

  Result<> run() {
    TRY(settings_.loadFiles());
    TRY(api::readPrices(follower_.sources()->options.pricesFile));
    if (!options_.writesLabels) fleet_.doWithoutForbiddenKinds();
    TRY(follower_.prepare());
    if (options_.writesLabels) prepareWriters();
    if (cluster_) prepareCeph();
    if (cluster_) follower_.watch()->addAuxiliary(kube::Use::Jobs);
    if (cluster_) follower_.watch()->addAuxiliary(kube::Use::Repair);
    // Their names are kept from tenants.
    if (cluster_) follower_.watch()->add(kindOf<Namespace>());

    const api::ContextSource source = [this] { return context(); };
    const api::Authorizer authorizer(cluster_.get(), cluster_ && cluster_->isInPod(), options_.authorizer);
    api::Router router(source, backend(), authorizer, [this](api::ScrapeAccess access) { return metrics(access); });
    const auto http = TRY(serveHttp(router));
    const auto grpc = TRY(akash::AkashServer::start(
        options_.grpcAddress, [this] { return inventoryReadiness(); }, [this] { return inventoryInputs(); },
        options_.akashResend, fleetChanged_));
    log::info("reading {}", follower_.sources()->description);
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
  akash::LabelSettings labelSettings() {
    return akash::LabelSettings(options_.labels, settings_.current(), settings_.currentNfd());
  }

  Result<std::unique_ptr<net::HttpServer>> serveHttp(api::Router& router) {
    const auto handler = [&router](const auto& request) { return router.answer(request); };
    if (options_.tlsCertificateFile.empty()) return net::HttpServer::start(options_.httpAddress, handler);
    TRY(certificate_.emplace(options_.tlsCertificateFile, options_.tlsKeyFile).load());
    return net::HttpServer::start(options_.httpAddress, handler, [this] { return certificate_->current(); });
  }

  api::ViewContext latest() {
    api::ViewContext now = api::contextOf(fleet_.fleet(), settings_.current(), *follower_.sources());
    now.caches = caches_;
    now.readAt = follower_.sources()->readAt;
    return now;
  }

  Result<api::ViewContext> context() {
    TRY(fleet_.readiness());
    return latest();
  }

  Result<> inventoryReadiness() {
    TRY(fleet_.readiness());
    return cluster::checkRightsForInventory(*fleet_.fleet());
  }

  Result<akash::InventoryInputs> inventoryInputs() {
    TRY(inventoryReadiness());
    return akash::InventoryInputs{fleet_.fleet(), settings_.current(), follower_.sources()->now()};
  }

  Result<api::ViewContext> accounts() {
    const auto stale = follower_.staleness();
    if (const auto gap = fleet_.ledgerGap()) return unavailable("{}", gap->reason);
    api::ViewContext now = latest();
    now.source.stale = stale;
    return now;
  }

  api::Backend backend() {
    return {[this](const std::string&) { return accounts(); },
            [this](const std::string& node) {
              // One that writes no labels explains them all, as `serve` does.
              akash::LabelSettings settings = labelSettings();
              const auto isWritten = [&](std::string_view family) { return settings.families.include(family); };
              if (std::ranges::none_of(labels::kFamilyNames, isWritten)) settings.families = labels::kAllFamilies;
              return api::NodeExplanation::of(node, *follower_.sources(), scan_, settings);
            },
            [this](const auto& choice, const auto& stop) { return api::probeIn(*follower_.sources(), choice, stop); }};
  }

  void onSettingsChange() {
    fleetChanged_.notify();
    storageChanged_.notify();
    if (ceph_) ceph_->touch();
    if (writers_) writers_->reconcileAll();
  }

  net::Reply metrics(api::ScrapeAccess access) {
    const std::scoped_lock lock(scraping_);
    MetricsText text;
    api::writeScrapeAccess(access, text);
    api::writeSourceMetrics(fleet_, cluster_.get(), text);
    if (writers_) writers_->writeMetrics(text);
    const bool withheld = api::writeWithheld(fleet_, writers_ && !writers_->isLeader(), text);
    if (withheld) {
      scrape_.forget();
      return {200, text.take(), kMetricsContentType};
    }
    const api::ViewContext now = latest();
    api::writeFleetHealthMetrics(*now.fleet, text);
    const Shared<ledger::Ledger> ledger = now.ledger();
    net::Stream ofLedger = scrape_.of(*ledger, now.now, access);
    api::writeRepairMetrics(*now.fleet, scrape_.troubledIn(*ledger), now.now, text);
    if (access == api::ScrapeAccess::Granted) {
      api::writeJobMetrics(*now.fleet, *ledger, text);
      api::writeWorkloadInfo(*now.fleet, text);
      api::writeNamespaceInfo(*now.fleet, options_.historyLabels, text);
    }
    if (follower_.sources()->local) api::writeLocalReadings(*now.fleet, options_.compat.dcgm, text);
    return {.body = text.take() + audit_.text(now), .contentType = kMetricsContentType, .more = std::move(ofLedger)};
  }

  void prepareWriters() {
    const std::string identity = fmt::format("{}_{:08x}", node::machineName(node::HostRoot("/")), randomSeed() >> 32);
    controllers::WriterOptions writing{
        options_.health, {options_.namespaceName, controllers::kLeaderLease, identity, options_.leaseDuration}};
    writing.repair = options_.repair;
    if (options_.dryRun) writing.dryRun = [](const std::string& text) { exitStatus(print(text)); };
    writers_.emplace(
        *cluster_, systemClock(), *follower_.watch(), [this] { return labelSettings(); }, problems_, writing,
        randomSeed());
  }

  void prepareCeph() {
    const auto offered = [this] {
      return akash::offeredCephClusters(fleet_.labelInputs()->storageClasses, *settings_.current());
    };
    ceph_.emplace(*cluster_, fleet_, problems_, options_.cephRefresh, follower_.watch()->longestWatch(), offered,
                  [this] {
                    fleetChanged_.notify();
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

  // A request that hangs has no failure to log until its timeout.
  Duration logSlowStart() {
    const auto ready = fleet_.readiness();
    if (ready) return kUntilWoken;
    if (std::exchange(isStarting_, true)) log::info("not ready: {}", ready.error().message);
    return 20s;
  }

  void startLoops(Loops& loops) {
    loops.start([this](const std::stop_token&) { return logSlowStart(); });
    follower_.start(loops);
    if (certificate_) loops.start(*certificate_);
    loops.start([this](const std::stop_token& stop) { return settings_.stepFiles(stop); });
    loops.start([this](const std::stop_token& stop) { return settings_.stepDownload(stop); });
    if (!writers_ || options_.labels.families.akash)
      loops.start([this](const std::stop_token&) { return logSkippedStorage(); }, &storageChanged_);
    if (ceph_) ceph_->start(loops);
    if (writers_) writers_->start(loops);
  }

  const ServerOptions options_;
  /// Null if none is among the sources.
  const std::shared_ptr<kube::Client> cluster_;
  const node::ScanOptions scan_;
  log::Problems problems_;
  Wakeup fleetChanged_;
  Wakeup storageChanged_;

  sources::SettingsLoader settings_;
  sources::FleetFollower follower_;
  cluster::LiveFleet& fleet_ = follower_.fleet();
  const std::shared_ptr<api::ViewCaches> caches_ = std::make_shared<api::ViewCaches>();
  /// Guards the next two.
  std::mutex scraping_;
  api::LedgerScrape scrape_{options_.compat, api::LedgerScrape::kNodesPerRun, options_.historyLabels};
  api::AuditMetrics audit_;
  std::optional<net::CertificateFiles> certificate_;
  std::optional<controllers::CephFollower> ceph_;
  std::optional<controllers::Writers> writers_;
  std::vector<std::string> loggedStorage_;
  bool isStarting_ = false;
};

}  // namespace

Result<> runServer(ServerOptions options, const sources::SourceOptions& sources, sources::SettingsOptions settings) {
  sources::DataSources dataSources;
  if (options.writesLabels) {
    dataSources = sources::noDataSources(sources);
    if (sources.prometheus.isNamed()) TRY(sources::Prometheus::at(sources.prometheus));
    options.health.maxPercent = sources.maxWithheldPercent;
    dataSources.cluster =
        std::make_unique<kube::Client>(kube::ConfigSearch::fromEnvironment(sources.kubeconfig, sources.context));
    dataSources.description = dataSources.cluster->describe().value_or("the cluster");
    options.labels.homeNamespace = options.namespaceName.empty()
                                       ? dataSources.cluster->defaultNamespace().value_or("default")
                                       : options.namespaceName;
  } else {
    dataSources = TRY(sources::selectSources(sources));
  }
  settings.writesLabels = options.writesLabels && options.labels.families.akash;
  settings.forController = options.writesLabels;
  becomeDaemon();
  return Server(std::move(options), std::move(dataSources), sources.scan, settings).run();
}

}  // namespace gpumuster::cmd
