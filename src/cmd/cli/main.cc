#include <unistd.h>

#include <array>
#include <csignal>
#include <map>

#include "akash/labels.h"
#include "api/query.h"
#include "api/views/audit.h"
#include "base/text.h"
#include "cmd/cli/acknowledge.h"
#include "cmd/cli/audit_commands.h"
#include "cmd/cli/commands.h"
#include "cmd/cli/config_command.h"
#include "cmd/cli/deployment_flags.h"
#include "cmd/cli/label_flags.h"
#include "cmd/cli/manual.h"
#include "cmd/cli/mcp_stdio.h"
#include "cmd/cli/plan_commands.h"
#include "cmd/cli/prune.h"
#include "cmd/cli/reference.h"
#include "cmd/cli/repair_command.h"
#include "cmd/cli/repair_flags.h"
#include "cmd/cli/rules_test.h"
#include "cmd/cli/server.h"
#include "cmd/cli/server_flags.h"
#include "cmd/cli/source_flags.h"
#include "cmd/cli/targets.h"
#include "cmd/cli/view_flags.h"
#include "cmd/cli/watch.h"
#include "cmd/common/flags.h"
#include "cmd/common/process.h"
#include "node/child.h"

namespace gpumuster::cmd {
namespace {

using api::Format;
using labels::kAllFamilies;

// The headings of `--help`.
constexpr const char* kSee = "See the fleet";
constexpr const char* kDiagnose = "Find what is wrong";
constexpr const char* kDeploy = "Plan a deployment";
constexpr const char* kOperate = "Operate";
constexpr const char* kServe = "Run a server";
constexpr const char* kLearn = "Get help";

struct CommandHelp {
  const char* group;
  std::string name;
  std::string summary;
  std::string example;
};

// Declares the commands, and runs the one that was chosen.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "gpumuster " GPUMUSTER_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer("With no source flag, commands read the current cluster if one is configured, else this machine.");
    addContextFlags(app_, inputs_.sources.kubeconfig, contexts_, true);
    app_.add_option("-n,--namespace", namespace_, "For the views, why, inspect and plan room, as after their names")
        ->type_name("NAME");
    for (const api::View& view : api::allViews()) {
      if (!view.example.empty()) addView(view);
    }
    addScan();
    addWhy();
    addInspect();
    addAcknowledge();
    addRepair();
    addFit();
    addPlan();
    addSdl();
    addRules();
    addPrune();
    addSnapshot();
    addConfig();
    addMcp();
    addServe();
    addController();
    addManuals();
  }

  int run(int argc, char** argv) {
    if (const auto status = parseFlags(app_, argc, argv)) return *status;
    if (app_.get_subcommands().empty()) {
      std::fputs(app_.help().c_str(), stderr);
      return kExitBadUsage;
    }
    const CLI::App* chosen = app_.get_subcommands().front();
    if (!actions_.contains(chosen)) chosen = chosen->get_subcommands().front();
    words_.assign(argv, argv + argc);
    reserveStandardOutput();
    if (chosen->get_option_no_throw("--watch") != nullptr || chosen->get_name() == "drain")
      takeNamesFromFiles(words_, inputs_.sources.files, arguments_);
    exitWhenOutOfMemory(inputsText());
    const int status = exitStatus(runAction(*chosen));
    return status != 0 || answer_ == true ? status : answer_ ? kExitNo : kExitUnknown;
  }

 private:
  Result<> runAction(const CLI::App& command) {
    if (!namespace_.empty()) {
      if (command.get_option_no_throw("--watch") == nullptr &&
          !isAmong(std::array{"why", "inspect", "room"}, command.get_name()))
        return invalid("-n before the command does not go with {}", command.get_name());
      arguments_.emplace("namespace", namespace_);
      if (why_.namespaceName.empty()) why_.namespaceName = namespace_;
      if (pod_.namespaceName.empty()) pod_.namespaceName = namespace_;
    }
    if (inputs_.needsAllNamespaces) arguments_.erase("namespace");
    inputs_.via.format = presentation().format;
    targets_ = TRY(targetsOf(command, inputs_, contexts_));
    inputs_ = targets_.each.front();
    return actions_.at(&command)();
  }

  [[nodiscard]] std::string inputsText() const {
    std::vector<std::string> files;
    for (const auto& group : {inputs_.sources.files, externalCounts_.metrics, featureFiles_, ruleFiles_,
                              std::vector{deployment_.file, externalCounts_.akash}}) {
      for (const std::string& file : group) {
        if (!file.empty() && !contains(file, "://")) files.push_back(file == "-" ? "standard input" : file);
      }
    }
    return files.empty() ? "the input" : "what is in " + nameSome(files);
  }

  // What comes right before the snapshot's FILE in "--from A FILE", as a shell writes "--from *.json".
  [[nodiscard]] std::string inputBeforeSnapshotFile() const {
    for (std::size_t at = 2; at < words_.size(); ++at) {
      if (words_[at - 2] == "--from" && words_[at] == snapshotFile_) return words_[at - 1];
    }
    return "";
  }

  CLI::App& addCommand(const CommandHelp& help, std::function<Result<>()> action, CLI::App* parent = nullptr) {
    CLI::App* command =
        (parent != nullptr ? parent : &app_)->add_subcommand(help.name, help.summary)->group(help.group);
    command->footer("Example: " + help.example);
    actions_.emplace(command, std::move(action));
    return *command;
  }

  static void addNote(CLI::App& command, const std::string& note) {
    command.footer(note + '\n' + command.get_footer());
  }

  // The sources, and how their cards are named.
  void addReadingFlags(CLI::App& command, bool takesSeveral = false) {
    addContextFlags(command, inputs_.sources.kubeconfig, contexts_, takesSeveral);
    addSourceFlags(command, inputs_.sources);
    addSettingsFlags(command, inputs_.settings);
  }

  // For a command whose answer several clusters, or a server, can give.
  void addAskingFlags(CLI::App& command) {
    addReadingFlags(command, true);
    addViaFlags(command, inputs_.via);
  }

  void addOutputFlag(CLI::App& command, std::vector<std::string> formats) {
    formats.insert(formats.begin(), {"table", "json", "yaml", "csv", "markdown"});
    addFormatsFlag(command, formats);
  }

  void addFormatsFlag(CLI::App& command, const std::vector<std::string>& formats) {
    command.add_option("-o,--output", output_, "The form of the output")
        ->type_name("FORMAT")
        ->check(CLI::IsMember(formats));
  }

  template <class Answer>
  Result<> conclude(Result<Answer> answer) {
    answer_ = TRY(std::move(answer));
    return {};
  }

  [[nodiscard]] std::optional<Format> format() const {
    return viewFormats_.contains(output_) ? Format::Csv : api::parseFormat(output_);
  }

  [[nodiscard]] Presentation presentation() const {
    const bool hasColour =
        isatty(STDOUT_FILENO) == 1 && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
    const Format form = format().value_or(Format::Table);
    return {form,
            {output_ == "wide", output_ == "name", !omitsHeaders_ || form == Format::Markdown,
             hasColour && form == Format::Table}};
  }

  void addView(const api::View& view) {
    const bool isAudit = view.name == "audit";
    CLI::App& command =
        addCommand({view.hasVerdict ? kDiagnose : kSee, std::string(view.name), std::string(view.summary),
                    std::string(view.example)},
                   [this, &view, isAudit] {
                     if (viewFormats_.contains(output_)) arguments_[output_] = "true";
                     if (watch_) return runWatch(view, presentation(), arguments_, targets_);
                     if (takeover_) return conclude(runTakeoverAudit(presentation(), arguments_, targets_));
                     return conclude(runView(view, presentation(), arguments_, targets_,
                                             isAudit || view.name == "findings" ? &externalCounts_ : nullptr));
                   });
    if (view.hasVerdict) addNote(command, fmt::format("Exit status: {}.", view.exitStatuses));
    addParameterFlags(command, view, arguments_);
    command.add_flag("-A,--all-namespaces", inputs_.needsAllNamespaces,
                     "All namespaces, which is the default where you may read them");
    command.add_flag("-w,--watch", watch_, "Keep it up to date, until interrupted");
    std::vector<std::string> formats{"wide"};
    if (view.hasNames) formats.emplace_back("name");
    for (const api::Parameter& parameter : view.parameters) {
      if (parameter.isOutputFormat) viewFormats_.insert(formats.emplace_back(parameter.name));
    }
    addOutputFlag(command, formats);
    if (!view.periodParameter.empty()) addPricesFlag(command, inputs_.sources);
    command.add_flag("--no-headers", omitsHeaders_, "Print only the table's rows");
    addAskingFlags(command);
    if (isAudit) addAuditFlags(command);
  }

  void addAuditFlags(CLI::App& command) {
    CLI::Option* akash =
        command.add_option("--akash", externalCounts_.akash, "An Akash inventory or a provider's status, to compare")
            ->type_name("URL|FILE");
    CLI::Option* metrics = command
                               .add_option("--metrics", externalCounts_.metrics,
                                           "A scrape of Volcano, HAMi or a GPU exporter, to compare (repeatable)")
                               ->type_name("URL|FILE");
    CLI::Option* takeover = command
                                .add_flag("--takeover", takeover_,
                                          "Instead, what would change if a controller with these flags began to write")
                                ->excludes(akash, metrics);
    command.get_option("--watch")->excludes(akash, metrics, takeover);
    command.option_defaults()->group("With --takeover");
    addFamiliesFlag(command, inputs_.labels.families)->default_str("akash,nfd,gfd,amd");
    addLabelFlags(command, inputs_);
  }

  void addSnapshot() {
    CLI::App& command =
        addCommand({kOperate, "snapshot", "Save the fleet, without secrets, in a file that --from reads",
                    "gpumuster snapshot fleet.json.gz"},
                   [this] {
                     return conclude(runSnapshot(snapshotFile_ == "json" ? "-" : snapshotFile_,
                                                 inputBeforeSnapshotFile(), forHealth(inputs_)));
                   });
    command
        .add_option("FILE,-o,--output", snapshotFile_,
                    "Where to save it; one that ends in .gz is compressed (default: standard output)")
        ->type_name("FILE");
    addReadingFlags(command);
  }

  void addConfig() {
    CLI::App* config = app_.add_subcommand("config", "Keep flags such as --prometheus for each context")
                           ->group(kOperate)
                           ->footer("Example: gpumuster config set prometheus https://prometheus.example.com")
                           ->require_subcommand(1);
    const auto add = [&](const char* name, const char* summary, const char* example,
                         std::function<Result<>()> action) -> CLI::App& {
      CLI::App& command = addCommand({"Commands", name, summary, fmt::format("gpumuster config {}{}", name, example)},
                                     std::move(action), config);
      addContextFlags(command, inputs_.sources.kubeconfig, contexts_);
      return command;
    };
    addOutputFlag(
        add("view", "Show what is kept", "", [this] { return runConfigView(presentation().format, inputs_); }), {});
    CLI::App& set = add("set", "Keep a flag's value for a context", " akash-config provider.yaml",
                        [this] { return runConfigSet(subject_, value_, inputs_); });
    set.add_option("FLAG", subject_, "The flag's name, without its dashes")->required()->type_name("");
    set.add_option("VALUE", value_, "Its value")->required()->type_name("");
    add("unset", "Forget it", " prometheus", [this] { return runConfigSet(subject_, std::nullopt, inputs_); })
        .add_option("FLAG", subject_, "The flag's name, without its dashes")
        ->required()
        ->type_name("");
  }

  void addManuals() {
    addCommand({kLearn, "completion", "Print a shell's completion script", "gpumuster completion bash"},
               [this] { return print(completionScript(app_, subject_)); })
        .add_option("SHELL", subject_, "The shell")
        ->required()
        ->check(CLI::IsMember({"bash", "zsh", "fish"}));
    addCommand({kLearn, "man", "Print the manual page", "gpumuster man | man -l -"},
               [this] { return print(manPage(app_)); });
    // An empty group hides it.
    addCommand({"", "reference", "Print what scripts/generate makes the reference from", "gpumuster reference"},
               [this] { return print(toJsonText(referenceOf(app_), 2) + '\n'); });
  }

  void addScan() {
    CLI::App& command =
        addCommand({kSee, "scan", "Show this machine's CPUs, memory and GPUs", "gpumuster scan -o labels"}, [this] {
          if (output_ == "labels") return runScanForLabels(inputs_);
          return output_ == "nodefeature" ? runScanForNodeFeature(inputs_)
                                          : runScan(format().value_or(Format::Table), inputs_);
        });
    addOutputFlag(command, {"labels", "nodefeature"});
    addFamiliesFlag(command, inputs_.labels.families)->default_str("akash,nfd,gfd,amd");
    addScanFlags(command, inputs_.sources.scan);
    addFromFlag(command, inputs_.sources, true);
    addSettingsFlags(command, inputs_.settings);
    addLabelFlags(command, inputs_);
  }

  void addWhy() {
    CLI::App& command =
        addCommand({kDiagnose, "why", "Explain why a node has or lacks a label, or why a pod or a job has no GPU",
                    "gpumuster why ml/trainer-0"},
                   [this] { return conclude(runWhy(why_, presentation(), targets_)); });
    addNote(command, "It computes a node's labels itself, so give it the controller's configuration flags.");
    command.add_option("NAME", why_.name, "NODE, NAMESPACE/NAME or NAMESPACE/KIND/NAME, or with -n the rest of that")
        ->required()
        ->type_name("");
    command.add_option("LABEL", why_.label, "A key; feature.node.kubernetes.io/ may be left out")->type_name("");
    command.add_option("-n,--namespace", why_.namespaceName, "The pod's or the job's namespace")->type_name("NAME");
    addOutputFlag(command, {});
    addFamiliesFlag(command, inputs_.labels.families)->default_str("akash,nfd,gfd,amd");
    addAskingFlags(command);
    addLabelFlags(command, inputs_);
  }

  void addInspect() {
    CLI::App& command =
        addCommand({kDiagnose, "inspect", "Compare the GPUs that a pod sees with those that it was given",
                    "gpumuster inspect ml/trainer-0"},
                   [this] {
                     const auto [first, rest] = cut(subject_, "/");
                     const bool isBare = !pod_.namespaceName.empty() && rest.empty();
                     pod_.pod = isBare ? first : rest;
                     if (pod_.namespaceName.empty() || (!isBare && first != "pod")) pod_.namespaceName = first;
                     return conclude(runInspect(pod_, presentation(), inputs_));
                   });
    addNote(command,
            "Exit status: 0 ok or warning, 1 a card has failed or is not seen, 3 nvidia-smi could not be run.");
    command.add_option("NAME", subject_, "NAMESPACE/POD or, with -n, POD")->required()->type_name("");
    command.add_option("-n,--namespace", pod_.namespaceName, "The pod's namespace")->type_name("NAME");
    command.add_option("-c,--container", pod_.container, "By default, the one that holds a GPU")->type_name("NAME");
    addDurationFlag(command, "--timeout", pod_.timeout, "How long nvidia-smi may take");
    addOutputFlag(command, {});
    addContextFlags(command, inputs_.sources.kubeconfig, contexts_);
  }

  void addAcknowledge() {
    CLI::App& command =
        addCommand({kOperate, "acknowledge", "Say that a failed card has been repaired, or a missing one removed",
                    "gpumuster acknowledge gpu-7 0000:3b:00.0"},
                   [this] { return runAcknowledge(subject_, cards_, inputs_.sources); });
    command.add_option("NODE", subject_, "The card's node")->required()->type_name("");
    command.add_option("GPU", cards_, "UUIDs, short UUIDs or PCI addresses; by default, all that have faults")
        ->type_name("");
    addContextFlags(command, inputs_.sources.kubeconfig, contexts_);
  }

  void addRepair() {
    CLI::App& command =
        addCommand({kOperate, "repair", std::string(api::viewNamed("repair").summary), "gpumuster repair gpu-7"},
                   [this] { return conclude(runRepair(repair_, presentation(), targets_)); });
    addNote(command, "Exit status: 0 nothing blocks it, 1 something does, 3 the node's health is not known.");
    command.add_option("NODE", repair_.node, "The node")->type_name("");
    command.add_option("GPU", repair_.gpu, "The card that you take to have failed")->type_name("");
    CLI::Option* apply = command.add_flag("--apply", repair_.applies, "Ask the controller for these steps");
    command.add_flag("--resume", repair_.resumes, "Instead, let repair go on after many nodes have failed together")
        ->excludes(apply);
    addOutputFlag(command, {});
    addReadingFlags(command);
    addViaFlags(command, inputs_.via);
  }

  void addMcp() {
    CLI::App& command = addCommand(
        {kServe, "mcp", "Serve the tools of the Model Context Protocol on standard input and output",
         "gpumuster mcp --context production"},
        [this]() -> Result<> {
          if (isAmong(inputs_.sources.files, "-"))
            return invalid("standard input carries the protocol, so --from cannot read it");
          return runMcp(askerFor(
              targets_, [](const Inputs& one) { return readingAsker(forHealth(one), {.isInteractive = false}); }));
        });
    addReadingFlags(command, true);
    addPricesFlag(command, inputs_.sources);
  }

  void addFit() {
    CLI::App& command =
        addCommand({kDeploy, "fit", "Say whether an SDL or a Kubernetes workload would fit, where, and if not, why",
                    "gpumuster fit examples/sdl/chat.yaml --from examples/fleet"},
                   [this] { return conclude(runFit(deployment_, presentation(), targets_)); });
    addNote(
        command,
        "--from also takes an Akash provider's GetStatus or /v1/inventory as JSON.\nExit status: 0 it fits, 1 it does "
        "not or is invalid, 3 undecided.");
    addDeploymentFlags(command, deployment_, "An SDL, a manifest, groups or Kubernetes YAML");
    command.add_flag("--copies", deployment_.request.countsCopies, "Also say how many copies fit");
    command.add_flag("--allow-unknown-fields", deployment_.allowsUnknownFields,
                     "Only warn of fields that a later Kubernetes may have");
    addPlacingFlags(command, deployment_);
    addOutputFlag(command, {});
    addAskingFlags(command);
  }

  void addPlan() {
    CLI::App* plan =
        app_.add_subcommand("plan", "Plan a drain, or the moves that make room for a job; nothing is changed")
            ->group(kDeploy)
            ->footer("Example: gpumuster plan room ml/big --from examples/jobs.yaml")
            ->require_subcommand(1);
    const api::View& ofDrain = api::viewNamed("plan-drain");
    CLI::App& drain = addCommand(
        {"Commands", "drain", std::string(ofDrain.summary), "gpumuster plan drain gpu-1 --from examples/jobs.yaml"},
        [this] { return conclude(runPlanDrain(arguments_, presentation(), targets_)); }, plan);
    addParameterFlags(drain, ofDrain, arguments_);
    CLI::App& room = addCommand(
        {"Commands", "room", std::string(api::viewNamed("plan-room").summary),
         "gpumuster plan room ml/big --from examples/jobs.yaml"},
        [this] { return conclude(runPlanRoom(subject_, arguments_, presentation(), targets_)); }, plan);
    room.add_option("JOB", subject_, "A file of Kubernetes YAML, NAMESPACE/NAME or NAMESPACE/KIND/NAME")
        ->required()
        ->type_name("");
    room.add_option("-n,--namespace", namespace_, "The job's namespace")->type_name("NAME");
    addParameterFlags(room, api::viewNamed("plan-room-for-file"), arguments_);
    for (CLI::App* command : {&drain, &room}) {
      addNote(*command, "Exit status: 0 nothing blocks the plan, 1 something does, 3 undecided.");
      addOutputFlag(*command, {});
      addReadingFlags(*command);
      addViaFlags(*command, inputs_.via);
    }
  }

  void addSdl() {
    CLI::App* sdl =
        app_.add_subcommand("sdl", "Check an Akash SDL, or make its manifest, groups, hash or Kubernetes objects")
            ->group(kDeploy)
            ->footer("Example: gpumuster sdl check examples/sdl/chat.yaml")
            ->require_subcommand(1);
    const auto add = [&](const char* name, const char* description,
                         std::function<Result<YesNo>(Format)> action) -> CLI::App& {
      CLI::App& command = addCommand(
          {"Commands", name, description, fmt::format("gpumuster sdl {} examples/sdl/chat.yaml", name)},
          [this, run = std::move(action)] { return conclude(run(format().value_or(Format::Table))); }, sdl);
      addDeploymentFlags(command, deployment_, "An SDL, or a manifest or groups as JSON");
      return command;
    };
    const auto output = [this](SdlOutput which) {
      return [this, which](Format form) { return runSdlOutput(which, deployment_, form); };
    };
    addOutputFlag(add("check", "List every error, and where Akash's two parsers disagree",
                      [this](Format form) { return runSdlCheck(deployment_, form); }),
                  {});
    addFormatsFlag(add("manifest", "Print the manifest that a provider is sent, with any registry passwords",
                       output(SdlOutput::Manifest)),
                   {"json", "yaml"});
    addFormatsFlag(add("groups", "Print the groups that go on the chain", output(SdlOutput::Groups)), {"json", "yaml"});
    addFormatsFlag(add("version", "Print the manifest's hash in hex", output(SdlOutput::Version)), {"json", "yaml"});

    CLI::App& render = add("render", "Print Kubernetes objects for 'kubectl apply'",
                           [this](Format form) { return runSdlRender(deployment_, form, inputs_); });
    addNote(render, "With a source flag, the pods are steered to where they fit. Without one, no cluster is read.");
    addFormatsFlag(render, {"yaml", "json"});
    addRenderFlags(render, deployment_.rendering);
    addPlacingFlags(render, deployment_);
    addReadingFlags(render);
  }

  void addRules() {
    CLI::App& rules = addCommand({kOperate, "rules", "Try NodeFeatureRules without a cluster",
                                  "gpumuster rules test --features node.yaml --rules rules/"},
                                 [this]() -> Result<> {
                                   const akash::LabelSettings settings = TRY(loadLabelSettings(inputs_));
                                   return conclude(runRulesTest(featureFiles_, ruleFiles_, format(), settings));
                                 });
    CLI::App& command = *rules.require_subcommand(1)->add_subcommand(
        "test", "Run rules on saved features, and say what each does and why");
    command.add_option("--features", featureFiles_, "A NodeFeature or NodeReport, or - (repeatable)")
        ->type_name("FILE")
        ->required();
    command.add_option("--rules", ruleFiles_, "Rules or groups: a file or a directory (repeatable)")
        ->type_name("PATH")
        ->required();
    addOutputFlag(command, {"labels"});
    addNfdConfigFlag(command, inputs_);
    command.group("Commands")->footer(rules.get_footer());
  }

  void addPrune() {
    CLI::App& command =
        addCommand({kOperate, "prune", "Show what gpumuster has written to the cluster, and with --apply remove it",
                    "gpumuster prune --labels nfd"},
                   [this] { return conclude(runPrune(prune_, apply_, inputs_.sources)); });
    command.add_flag("--apply,--yes", apply_, "Remove it; without this, nothing is written");
    command.add_flag("--force", prune_.force, "Also labels that a DaemonSet or NVIDIA's GPU operator depends on");
    CLI::Option* inherited =
        command.add_flag("--inherited", prune_.inherited, "Instead, what was inherited from NFD and is not computed");
    command.add_flag("--kept", prune_.kept, "Instead, labels that are only kept because something depends on them")
        ->excludes(inherited);
    addFamiliesFlag(command, prune_.families)->default_str("akash,nfd,gfd,amd");
    addNfdInstanceFlag(command, prune_.nfdInstance);
    addContextFlags(command, inputs_.sources.kubeconfig, contexts_);
  }

  void addServe() {
    CLI::App& command =
        addCommand({kServe, "serve",
                    "Serve the web page, the API, the metrics and Akash's inventory, without writing to the cluster",
                    "gpumuster serve --from examples/fleet"},
                   [this] {
                     server_.labels = inputs_.labels;
                     inputs_.sources.isOfHealth = true;
                     return runServer(server_, inputs_.sources, inputs_.settings);
                   });
    addReadingFlags(command);
    addDurationFlag(command, "--interval", server_.timing.scanInterval, "How often to read this machine again", 10ms);
    addPricesFlag(command, inputs_.sources);
    addServerFlags(command, server_, inputs_.settings);
  }

  void addController() {
    CLI::App& command = addCommand(
        {kServe, "controller", "Do what serve does, and keep the nodes' labels, health condition and taint up to date",
         "gpumuster controller --labels nfd,gfd --dry-run"},
        [this] {
          server_.writesLabels = true;
          server_.labels = inputs_.labels;
          server_.labels.families = writtenFamilies_;
          return runServer(server_, inputs_.sources, inputs_.settings);
        });
    addFamiliesFlag(command, writtenFamilies_)->default_str("none");
    addLabelFlags(command, inputs_);
    command.add_flag("--taint-failed", server_.health.taints, "Keep new pods off a node while it has a failed card");
    command.add_flag_callback(
        "--no-health-condition", [this] { server_.health.writesCondition = false; }, "Write no GPUHealthy condition");
    addHealthFlags(command, inputs_.sources);
    addRepairFlags(command, server_.repair);
    command.add_flag("--dry-run", server_.dryRun, "Print the changes instead of making them");
    addContextFlags(command, inputs_.sources.kubeconfig, contexts_);
    addSettingsFlags(command, inputs_.settings);
    addPricesFlag(command, inputs_.sources);
    addServerFlags(command, server_, inputs_.settings);
    addDurationFlag(command, "--lease-duration", server_.leaseDuration, "How long a dead leader is waited for", 1s);
  }

  CLI::App app_{"Shows which GPUs a Kubernetes cluster has, who holds them, and whether they are well.", "gpumuster"};
  std::map<const CLI::App*, std::function<Result<>()>> actions_;
  std::vector<std::string> words_;
  Inputs inputs_{.labels = {kAllFamilies}};
  ContextFlags contexts_;
  Targets targets_;
  ServerOptions server_;
  labels::Families writtenFamilies_;
  std::string output_ = "table";
  /// The output formats that are views' parameters.
  Names viewFormats_;
  Labels arguments_;
  bool omitsHeaders_ = false;
  bool watch_ = false;
  std::string subject_;
  std::string namespace_;
  std::string value_;
  WhySubject why_;
  sources::PodChoice pod_;
  sources::ExternalCountOptions externalCounts_;
  bool takeover_ = false;
  std::string snapshotFile_ = "-";
  std::vector<std::string> cards_;
  std::vector<std::string> featureFiles_;
  std::vector<std::string> ruleFiles_;
  labels::PruneOptions prune_{kAllFamilies};
  bool apply_ = false;
  RepairFlags repair_;
  DeploymentFlags deployment_;
  /// Of a command that can say no.
  YesNo answer_ = true;
};

}  // namespace
}  // namespace gpumuster::cmd

int main(int argc, char** argv) {
  if (const auto status = gpumuster::node::runIfChild(argc, argv)) return *status;
  std::signal(SIGPIPE, SIG_IGN);
  // A write past `ulimit -f` then fails as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  return gpumuster::cmd::CommandLine().run(argc, argv);
}
