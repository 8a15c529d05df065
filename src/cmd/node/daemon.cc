#include "cmd/node/daemon.h"

#include "base/loop.h"
#include "cmd/common/process.h"
#include "cmd/node/repair_agent.h"
#include "kube/client.h"
#include "net/http_server.h"
#include "node/use/use_watcher.h"

namespace gpumuster::cmd {
namespace {

net::Reply answerHttp(const net::IncomingRequest& request, const Publisher& publisher, const node::UseWatcher& use,
                      const NodeDaemonOptions& options) {
  if (request.path == "/metrics") {
    MetricsText text;
    text.family("gpumuster_node_ready", "Whether the report is published and current.")
        .sample(publisher.readiness() ? 1 : 0);
    publisher.writeMetrics(options.exportsDcgmNames, text);
    use.writeMetrics(options.publisher.nodeName, text);
    return {200, text.take(), kMetricsContentType};
  }
  if (request.path == "/healthz") return {200, "ok\n"};
  if (request.path != "/readyz") return {404, "no such route\n"};
  const auto ready = publisher.readiness();
  return ready ? net::Reply{200, "ok\n"} : net::Reply{503, ready.error().message + "\n"};
}

node::Scanner::Permit permitFor(std::optional<bool> isPaused) {
  using Permit = node::Scanner::Permit;
  return !isPaused ? Permit::Undecided : *isPaused ? Permit::WithoutNvml : Permit::Full;
}

}  // namespace

Result<> runNodeDaemon(const NodeDaemonOptions& options) {
  becomeDaemon();
  economizeOnMemory(32 << 10);
  const std::string& nodeName = options.publisher.nodeName;
  const Duration interval = options.publisher.interval;
  kube::Client client(kube::ConfigSearch::fromEnvironment(options.kubeconfig, options.context));
  Wakeup work;
  node::HealthWatcher health(node::HostRoot(options.scan.root), options.scan.limits, [&] { work.notify(); });
  std::optional<node::Scanner> scanner;
  std::optional<RepairAgent> agent;
  Wakeup agentWork;
  std::mutex permitting;
  std::function<void()> wake = [] {};
  Publisher publisher(client, systemClock(), options.publisher, [&] { wake(); }, randomSeed(), &health);
  node::UseWatcher use(node::HostRoot(options.scan.root), options.scan.nvml, interval, [&] { scanner->touch(); });
  scanner.emplace(options.scan, interval, [&](const auto& observation) {
    use.observe(observation);
    publisher.observe(observation);
  });
  scanner->permit(permitFor(std::nullopt));
  node::HostActuator actuator{node::HostRoot(options.scan.root)};
  const auto rescan = [&] {
    wake();
    scanner->touch();
  };
  if (options.repair >= RepairLevel::Reset)
    agent.emplace(RepairAgent::Parts{client, systemClock(), actuator, publisher, health, rescan}, options.repair);
  wake = [&] {
    const std::scoped_lock lock(permitting);
    scanner->permit(permitFor(agent && agent->holdsDriver() ? true : publisher.isPaused()));
    work.notify();
    agentWork.notify();
  };

  std::unique_ptr<net::HttpServer> probes;
  if (!options.httpAddress.host.empty()) {
    probes = TRY(net::HttpServer::start(
        options.httpAddress, [&](const auto& request) { return answerHttp(request, publisher, use, options); }));
    log::info("serving HTTP on {}", probes->address().text());
  }
  log::info("reporting {} every {}", nodeName, formatDuration(interval));

  kube::Watcher nodeWatcher(client, systemClock(), kube::Collection::named(kindOf<Node>(), nodeName), publisher,
                            options.publisher.longestWatch(), randomSeed());

  Loops loops;
  loops.start(nodeWatcher);
  scanner->start(loops);
  health.start(loops);
  // Only a scrape can take its figures away.
  if (probes) use.start(loops);
  loops.start(publisher, &work);
  if (agent) loops.start(*agent, &agentWork);
  waitForTermination();
  return {};
}

}  // namespace gpumuster::cmd
