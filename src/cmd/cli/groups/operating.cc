#include "akash/labels.h"
#include "api/query.h"
#include "cmd/cli/acknowledge.h"
#include "cmd/cli/audit_commands.h"
#include "cmd/cli/commands.h"
#include "cmd/cli/config_command.h"
#include "cmd/cli/groups/groups.h"
#include "cmd/cli/label_flags.h"
#include "cmd/cli/prune.h"
#include "cmd/cli/repair_command.h"
#include "cmd/cli/repair_flags.h"
#include "cmd/cli/rules_test.h"
#include "cmd/cli/source_flags.h"

namespace gpumuster::cmd {
namespace {

void addAcknowledge(CommandLine& line) {
  auto& subject = line.keep<std::string>();
  auto& cards = line.keep<std::vector<std::string>>();
  CLI::App& command =
      line.addCommand({kOperate, "acknowledge", "Say that a failed card has been repaired, or a missing one removed",
                       "gpumuster acknowledge gpu-7 0000:3b:00.0"},
                      [&] { return runAcknowledge(subject, cards, line.inputs.sources); });
  command.add_option("NODE", subject, "The card's node")->required()->type_name("");
  command.add_option("GPU", cards, "UUIDs, short UUIDs or PCI addresses; by default, all that have faults")
      ->type_name("");
  addContextFlags(command, line.inputs.sources.kubeconfig, line.contexts);
}

void addRepair(CommandLine& line) {
  auto& repair = line.keep<RepairFlags>();
  CLI::App& command =
      line.addCommand({kOperate, "repair", std::string(api::viewNamed("repair").summary), "gpumuster repair gpu-7"},
                      [&] { return line.conclude(runRepair(repair, line.presentation(), line.targets)); });
  addNote(command, "Exit status: 0 nothing blocks it, 1 something does, 3 the node's health is not known.");
  command.add_option("NODE", repair.node, "The node")->type_name("");
  command.add_option("GPU", repair.gpu, "The card that you take to have failed")->type_name("");
  CLI::Option* apply = command.add_flag("--apply", repair.applies, "Ask the controller for these steps");
  command.add_flag("--resume", repair.resumes, "Instead, let repair go on after many nodes have failed together")
      ->excludes(apply);
  line.addOutputFlag(command, {});
  line.addReadingFlags(command);
  addViaFlags(command, line.inputs.via);
}

void addRules(CommandLine& line) {
  auto& featureFiles = line.keep<std::vector<std::string>>();
  auto& ruleFiles = line.keep<std::vector<std::string>>();
  CLI::App& rules =
      line.addCommand({kOperate, "rules", "Try NodeFeatureRules without a cluster",
                       "gpumuster rules test --features node.yaml --rules rules/"},
                      [&]() -> Result<> {
                        const akash::LabelSettings settings = TRY(loadLabelSettings(line.inputs));
                        return line.conclude(runRulesTest(featureFiles, ruleFiles, line.format(), settings));
                      });
  CLI::App& command = *rules.require_subcommand(1)->add_subcommand(
      "test", "Run rules on saved features, and say what each does and why");
  command.add_option("--features", featureFiles, "A NodeFeature or NodeReport, or - (repeatable)")
      ->type_name("FILE")
      ->required();
  command.add_option("--rules", ruleFiles, "Rules or groups: a file or a directory (repeatable)")
      ->type_name("PATH")
      ->required();
  line.addOutputFlag(command, {"labels"});
  addNfdConfigFlag(command, line.inputs);
  command.group("Commands")->footer(rules.get_footer());
  line.readsFiles(featureFiles);
  line.readsFiles(ruleFiles);
}

void addPrune(CommandLine& line) {
  auto& prune = line.keep<labels::PruneOptions>({labels::kAllFamilies});
  auto& apply = line.keep<bool>();
  CLI::App& command =
      line.addCommand({kOperate, "prune", "Show what gpumuster has written to the cluster, and with --apply remove it",
                       "gpumuster prune --labels nfd"},
                      [&] { return line.conclude(runPrune(prune, apply, line.inputs.sources)); });
  command.add_flag("--apply", apply, "Remove it; without this, nothing is written");
  command.add_flag("--force", prune.force, "Also labels that a DaemonSet or NVIDIA's GPU operator depends on");
  CLI::Option* inherited =
      command.add_flag("--inherited", prune.inherited, "Instead, what was inherited from NFD and is not computed");
  command.add_flag("--kept", prune.kept, "Instead, labels that are only kept because something depends on them")
      ->excludes(inherited);
  addFamiliesFlag(command, prune.families)->default_str("akash,nfd,gfd,amd");
  addNfdInstanceFlag(command, prune.nfdInstance);
  addContextFlags(command, line.inputs.sources.kubeconfig, line.contexts);
}

// What comes right before the snapshot's FILE in "--from A FILE", as a shell writes "--from *.json".
std::string inputBefore(const std::string& file, const std::vector<std::string>& words) {
  for (std::size_t at = 2; at < words.size(); ++at) {
    if (words[at - 2] == "--from" && words[at] == file) return words[at - 1];
  }
  return "";
}

void addSnapshot(CommandLine& line) {
  auto& snapshotFile = line.keep<std::string>("-");
  CLI::App& command = line.addCommand(
      {kOperate, "snapshot", "Save the fleet, without secrets, in a file that --from reads",
       "gpumuster snapshot fleet.json.gz"},
      [&] {
        return line.conclude(runSnapshot(snapshotFile == "json" ? "-" : snapshotFile,
                                         inputBefore(snapshotFile, line.words), forHealth(line.inputs)));
      });
  command
      .add_option("FILE,-o,--output", snapshotFile,
                  "Where to save it; one that ends in .gz is compressed (default: standard output)")
      ->type_name("FILE");
  line.addReadingFlags(command);
}

void addConfig(CommandLine& line) {
  auto& subject = line.keep<std::string>();
  auto& value = line.keep<std::string>();
  CLI::App* config = line.app.add_subcommand("config", "Keep flags such as --prometheus for each context")
                         ->group(kOperate)
                         ->footer("Example: gpumuster config set prometheus https://prometheus.example.com")
                         ->require_subcommand(1);
  const auto add = [&](const char* name, const char* summary, const char* example,
                       std::function<Result<>()> action) -> CLI::App& {
    CLI::App& command = line.addCommand(
        {"Commands", name, summary, fmt::format("gpumuster config {}{}", name, example)}, std::move(action), config);
    addContextFlags(command, line.inputs.sources.kubeconfig, line.contexts);
    return command;
  };
  line.addOutputFlag(
      add("view", "Show what is kept", "", [&] { return runConfigView(line.presentation().format, line.inputs); }), {});
  CLI::App& set = add("set", "Keep a flag's value for a context", " akash-config provider.yaml",
                      [&] { return runConfigSet(subject, value, line.inputs); });
  set.add_option("FLAG", subject, "The flag's name, without its dashes")->required()->type_name("");
  set.add_option("VALUE", value, "Its value")->required()->type_name("");
  add("unset", "Forget it", " prometheus", [&] { return runConfigSet(subject, std::nullopt, line.inputs); })
      .add_option("FLAG", subject, "The flag's name, without its dashes")
      ->required()
      ->type_name("");
}

}  // namespace

void addOperatingCommands(CommandLine& line) {
  addAcknowledge(line);
  addRepair(line);
  addRules(line);
  addPrune(line);
  addSnapshot(line);
  addConfig(line);
}

}  // namespace gpumuster::cmd
