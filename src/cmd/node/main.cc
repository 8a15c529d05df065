#include <csignal>
#include <filesystem>

#include "base/log.h"
#include "base/text.h"
#include "cmd/common/flags.h"
#include "cmd/common/process.h"
#include "cmd/node/daemon.h"
#include "model/report_json.h"
#include "node/child.h"

namespace gpumuster::cmd {
namespace {

Result<> printReport(const NodeDaemonOptions& options) {
  const NodeReport report = TRY(node::scanOnce(options.scan)).report;
  const std::string& given = options.publisher.nodeName;
  return print(
      encodeReportObject(report, given.empty() ? node::machineName(node::HostRoot(options.scan.root)) : given, "", 2) +
      '\n');
}

Result<> run(NodeDaemonOptions options, bool once, bool intervalGiven) {
  for (const auto& path : options.scan.nfdConfigs) {
    if (std::error_code ignored; std::filesystem::is_other(path, ignored))
      return invalid("--nfd-config {} is read again on every pass, so it must be a regular file", path);
  }
  const auto worker = TRY(node::WorkerFile::load(options.scan.nfdConfigs));
  for (const auto& warning : worker.warnings) log::warning("{}", warning);
  if (!intervalGiven) options.publisher.interval = worker.config.sleepInterval.value_or(options.publisher.interval);
  const std::string& name = options.publisher.nodeName;
  if (!name.empty() && !isDnsSubdomain(name))
    return invalid("--node-name '{}' cannot name a Node; see 'kubectl get nodes'", name);
  if (once) return printReport(options);
  if (name.empty()) return invalid("--node-name is required; in a pod, set NODE_NAME from spec.nodeName");
  return runNodeDaemon(options);
}

int parseAndRun(int argc, char** argv) {
  NodeDaemonOptions options;
  bool once = false;
  CLI::App app("Publishes this machine's hardware as a NodeReport.", "gpumuster-node");
  app.set_version_flag("--version", "gpumuster-node " GPUMUSTER_VERSION);
  app.add_option("--node-name", options.publisher.nodeName, "The Node that this machine is")
      ->envname("NODE_NAME")
      ->type_name("NAME");
  addClusterFlags(app, options.kubeconfig, options.context);
  addNamespaceFlag(app, options.publisher.namespaceName);
  addScanFlags(app, options.scan);
  app.add_option("--nfd-config", options.scan.nfdConfigs, "The nfd-worker.conf for this node")->type_name("FILE");
  addDurationFlag(app, "--interval", options.publisher.interval,
                  "How often to read the hardware and renew the heartbeat", 10ms);
  addAddressFlag(app, "--http-address", options.httpAddress, "Serve /healthz, /readyz and /metrics here");
  app.add_option_function<std::vector<std::string>>(
         "--compat-metrics", [&](const auto& names) { options.exportsDcgmNames = isAmong(names, "dcgm"); },
         "With dcgm, also export the readings under dcgm-exporter's names")
      ->type_name("LIST")
      ->delimiter(',')
      ->check(CLI::IsMember({"dcgm", "volcano", "hami", "hami-legacy"}).description(""));
  addLimitFlags(app, options.scan.limits);
  addRepairLevelFlag(app, options.repair, "With reset or reboot, do that when the controller asks for it");
  app.add_flag("--once", once, "Print the report and exit; needs no cluster");
  if (const auto status = parseFlags(app, argc, argv)) return *status;
  return exitStatus(run(options, once, app.count("--interval") > 0));
}

}  // namespace
}  // namespace gpumuster::cmd

int main(int argc, char** argv) {
  if (const auto status = gpumuster::node::runIfChild(argc, argv)) return *status;
  std::signal(SIGPIPE, SIG_IGN);
  return gpumuster::cmd::parseAndRun(argc, argv);
}
