#include "base/text.h"
#include "cmd/cli/commands.h"
#include "cmd/cli/groups/groups.h"
#include "cmd/cli/label_flags.h"
#include "cmd/cli/mcp_stdio.h"
#include "cmd/cli/repair_flags.h"
#include "cmd/cli/server.h"
#include "cmd/cli/server_flags.h"
#include "cmd/cli/source_flags.h"
#include "cmd/common/flags.h"

namespace gpumuster::cmd {
namespace {

void addMcp(CommandLine& line) {
  CLI::App& command = line.addCommand(
      {kServe, "mcp", "Serve the tools of the Model Context Protocol on standard input and output",
       "gpumuster mcp --context production"},
      [&]() -> Result<> {
        if (isAmong(line.inputs.sources.files, "-"))
          return invalid("standard input carries the protocol, so --from cannot read it");
        return runMcp(askerFor(
            line.targets, [](const Inputs& one) { return readingAsker(forHealth(one), {.isInteractive = false}); }));
      });
  line.addReadingFlags(command, true);
  addPricesFlag(command, line.inputs.sources);
}

void addServe(CommandLine& line) {
  auto& server = line.keep<ServerOptions>();
  CLI::App& command =
      line.addCommand({kServe, "serve",
                       "Serve the web page, the API, the metrics and Akash's inventory, without writing to the cluster",
                       "gpumuster serve --from examples/fleet"},
                      [&] {
                        server.labels = line.inputs.labels;
                        line.inputs.sources.isOfHealth = true;
                        return runServer(server, line.inputs.sources, line.inputs.settings);
                      });
  line.addReadingFlags(command);
  addDurationFlag(command, "--interval", server.timing.scanInterval, "How often to read this machine again", 10ms);
  addPricesFlag(command, line.inputs.sources);
  addServerFlags(command, server, line.inputs.settings);
}

void addController(CommandLine& line) {
  auto& server = line.keep<ServerOptions>();
  auto& writtenFamilies = line.keep<labels::Families>();
  CLI::App& command = line.addCommand(
      {kServe, "controller", "Do what serve does, and keep the nodes' labels, health condition and taint up to date",
       "gpumuster controller --labels nfd,gfd --dry-run"},
      [&] {
        server.writesLabels = true;
        server.labels = line.inputs.labels;
        server.labels.families = writtenFamilies;
        return runServer(server, line.inputs.sources, line.inputs.settings);
      });
  addFamiliesFlag(command, writtenFamilies)->default_str("none");
  addLabelFlags(command, line.inputs);
  command.add_flag("--taint-failed", server.health.taints, "Keep new pods off a node while it has a failed card");
  command.add_flag_callback(
      "--no-health-condition", [&] { server.health.writesCondition = false; }, "Write no GPUHealthy condition");
  addHealthFlags(command, line.inputs.sources);
  addRepairFlags(command, server.repair);
  command.add_flag("--dry-run", server.dryRun, "Print the changes instead of making them");
  addContextFlags(command, line.inputs.sources.kubeconfig, line.contexts);
  addSettingsFlags(command, line.inputs.settings);
  addPricesFlag(command, line.inputs.sources);
  addServerFlags(command, server, line.inputs.settings);
  addDurationFlag(command, "--lease-duration", server.leaseDuration, "How long a dead leader is waited for", 1s);
}

}  // namespace

void addServingCommands(CommandLine& line) {
  addMcp(line);
  addServe(line);
  addController(line);
}

}  // namespace gpumuster::cmd
