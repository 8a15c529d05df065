#include "api/query.h"
#include "api/views/audit.h"
#include "cmd/cli/audit_commands.h"
#include "cmd/cli/commands.h"
#include "cmd/cli/groups/groups.h"
#include "cmd/cli/label_flags.h"
#include "cmd/cli/source_flags.h"
#include "cmd/cli/view_flags.h"
#include "cmd/cli/watch.h"
#include "cmd/common/flags.h"

namespace gpumuster::cmd {
namespace {

struct ViewFlags {
  bool watch = false;
  bool takeover = false;
  sources::ExternalCountOptions externalCounts;
};

void addAuditFlags(CommandLine& line, CLI::App& command, ViewFlags& flags) {
  CLI::Option* akash =
      command
          .add_option("--akash", flags.externalCounts.akash, "An Akash inventory or a provider's status, to compare")
          ->type_name("URL|FILE");
  CLI::Option* metrics = command
                             .add_option("--metrics", flags.externalCounts.metrics,
                                         "A scrape of Volcano, HAMi or a GPU exporter, to compare (repeatable)")
                             ->type_name("URL|FILE");
  CLI::Option* takeover = command
                              .add_flag("--takeover", flags.takeover,
                                        "Instead, what would change if a controller with these flags began to write")
                              ->excludes(akash, metrics);
  command.get_option("--watch")->excludes(akash, metrics, takeover);
  command.option_defaults()->group("With --takeover");
  addFamiliesFlag(command, line.inputs.labels.families)->default_str("akash,nfd,gfd,amd");
  addLabelFlags(command, line.inputs);
  line.readsFiles(flags.externalCounts.metrics);
  line.readsFile(flags.externalCounts.akash);
}

void addView(CommandLine& line, const api::View& view) {
  auto& flags = line.keep<ViewFlags>();
  const bool isAudit = view.name == "audit";
  CLI::App& command = line.addCommand(
      {view.hasVerdict ? kDiagnose : kSee, std::string(view.name), std::string(view.summary),
       std::string(view.example)},
      [&, isAudit] {
        if (line.viewFormats.contains(line.output)) line.arguments[line.output] = "true";
        if (flags.watch) return runWatch(view, line.presentation(), line.arguments, line.targets);
        if (flags.takeover) return line.conclude(runTakeoverAudit(line.presentation(), line.arguments, line.targets));
        return line.conclude(runView(view, line.presentation(), line.arguments, line.targets,
                                     isAudit || view.name == "findings" ? &flags.externalCounts : nullptr));
      });
  if (view.hasVerdict) addNote(command, fmt::format("Exit status: {}.", view.exitStatuses));
  addParameterFlags(command, view, line.arguments);
  command.add_flag("-A,--all-namespaces", line.inputs.needsAllNamespaces,
                   "All namespaces, which is the default where you may read them");
  command.add_flag("-w,--watch", flags.watch, "Keep it up to date, until interrupted");
  std::vector<std::string> formats{"wide"};
  if (view.hasNames) formats.emplace_back("name");
  for (const api::Parameter& parameter : view.parameters) {
    if (parameter.isOutputFormat) line.viewFormats.insert(formats.emplace_back(parameter.name));
  }
  line.addOutputFlag(command, formats);
  if (!view.periodParameter.empty()) addPricesFlag(command, line.inputs.sources);
  command.add_flag("--no-headers", line.omitsHeaders, "Print only the table's rows");
  line.addAskingFlags(command);
  if (isAudit) addAuditFlags(line, command, flags);
}

void addScan(CommandLine& line) {
  CLI::App& command =
      line.addCommand({kSee, "scan", "Show this machine's CPUs, memory and GPUs", "gpumuster scan -o labels"}, [&] {
        if (line.output == "labels") return runScanForLabels(line.inputs);
        return line.output == "nodefeature" ? runScanForNodeFeature(line.inputs)
                                            : runScan(line.format().value_or(api::Format::Table), line.inputs);
      });
  line.addOutputFlag(command, {"labels", "nodefeature"});
  addFamiliesFlag(command, line.inputs.labels.families)->default_str("akash,nfd,gfd,amd");
  addScanFlags(command, line.inputs.sources.scan);
  addFromFlag(command, line.inputs.sources, true);
  addSettingsFlags(command, line.inputs.settings);
  addLabelFlags(command, line.inputs);
}

}  // namespace

void addViewingCommands(CommandLine& line) {
  for (const api::View& view : api::allViews()) {
    if (!view.example.empty()) addView(line, view);
  }
  addScan(line);
}

}  // namespace gpumuster::cmd
