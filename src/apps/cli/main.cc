#include <array>
#include <csignal>
#include <map>

#include "apps/cli/commands.h"
#include "apps/cli/deployment_flags.h"
#include "apps/cli/label_flags.h"
#include "apps/cli/prune.h"
#include "apps/cli/rules_test.h"
#include "apps/cli/server_flags.h"
#include "apps/cli/watch.h"
#include "apps/common/flags.h"
#include "apps/common/process.h"
#include "apps/controller/server.h"
#include "base/text.h"
#include "host/child.h"
#include "views/fleet_views.h"

namespace gpumuster::apps {
namespace {

using views::Format;

constexpr labels::Families kAllFamilies{true, true, true, true};

// Declares the commands, and runs the one that was chosen.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "gpumuster " GPUMUSTER_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer("With no source flag, commands read the current cluster if one is configured, else this machine.");
    addClusterFlags(app_, inputs_.sources.kubeconfig, inputs_.sources.context);
    for (const views::FleetView& view : views::fleetViews()) addView(view);
    addScan();
    addWhy();
    addFit();
    addSdl();
    addRules();
    addPrune();
    addServe();
    addController();
  }

  int run(int argc, char** argv) {
    if (const auto status = parseFlags(app_, argc, argv)) return *status;
    if (app_.get_subcommands().empty()) {
      std::fputs(app_.help().c_str(), stderr);
      return kExitBadUsage;
    }
    const CLI::App* chosen = app_.get_subcommands().front();
    if (!actions_.contains(chosen)) chosen = chosen->get_subcommands().front();
    const int status = exitStatus(actions_.at(chosen)());
    return status != 0 || answer_ == true ? status : answer_ ? kExitNo : kExitUnknown;
  }

 private:
  CLI::App& addCommand(const std::string& name, const std::string& description, std::function<Result<>()> action,
                       CLI::App* parent = nullptr) {
    CLI::App* command = (parent != nullptr ? parent : &app_)->add_subcommand(name, description);
    actions_.emplace(command, std::move(action));
    return *command;
  }

  void addFromFlag(CLI::App& command) {
    command
        .add_option("--from", inputs_.sources.files,
                    "Saved objects: a JSON or YAML file, a directory of them, or - (repeatable)")
        ->type_name("PATH")
        ->allow_extra_args(!isAmong(std::array{"why", "fit", "render"}, command.get_name()));
  }

  void addSourceFlags(CLI::App& command) {
    addClusterFlags(command, inputs_.sources.kubeconfig, inputs_.sources.context);
    addFromFlag(command);
    command.add_flag("--local", inputs_.sources.local, "This machine");
    addScanFlags(command, inputs_.sources.scan);
    // Naming a root and then reading a cluster instead would surprise.
    command.final_callback(
        [this, &command] { inputs_.sources.local = inputs_.sources.local || command.count("--host-root") > 0; });
  }

  void addSettingsFlags(CLI::App& command) {
    command.add_option("--akash-config", inputs_.settings.akashConfig, "The config file of Akash's inventory operator")
        ->type_name("FILE");
    command.add_option("--catalog", inputs_.settings.catalog, "GPU names in Akash's format, over the built-in ones")
        ->type_name("FILE|URL");
    command.add_flag("--offer-uncatalogued", inputs_.settings.offerUncatalogued,
                     "Offer cards that are in no catalog to Akash, under a guessed name");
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
    const std::map<std::string, Format> formats{{"table", Format::Table},
                                                {"json", Format::Json},
                                                {"yaml", Format::Yaml},
                                                {"csv", Format::Csv},
                                                {"markdown", Format::Markdown}};
    const auto found = formats.find(output_);
    return found == formats.end() ? std::nullopt : std::optional(found->second);
  }

  void addView(const views::FleetView& view) {
    CLI::App& command = addCommand(view.name, view.description, [this, &view] {
      return (watch_ ? runWatch : runView)(view.render, format().value_or(Format::Table), query_, inputs_);
    });
    if (view.isGrouped) {
      command
          .add_option_function<std::string>(
              "--by", [this](const std::string& name) { query_.by = views::parseGrouping(name).value(); },
              "What a row stands for")
          ->type_name("GROUP")
          ->default_str("model")
          ->check(CLI::IsMember({"model", "namespace", "node"}));
    }
    if (view.byNode) command.add_option("--node", query_.node, "Only this node")->type_name("NAME");
    if (view.byNamespace)
      command.add_option("-n,--namespace", query_.namespaceName, "Only this namespace's pods")->type_name("NAME");
    command.add_flag("-w,--watch", watch_, "Keep it up to date, until interrupted");
    addOutputFlag(command, {});
    addSourceFlags(command);
    addSettingsFlags(command);
  }

  void addScan() {
    CLI::App& command = addCommand("scan", "This machine's CPUs, memory and GPUs", [this] {
      if (output_ == "labels") return runScanForLabels(inputs_);
      return output_ == "nodefeature" ? runScanForNodeFeature(inputs_)
                                      : runScan(format().value_or(Format::Table), inputs_);
    });
    addOutputFlag(command, {"labels", "nodefeature"});
    addFamiliesFlag(command, inputs_.labels.families)->default_str("akash,nfd,gfd,amd");
    addScanFlags(command, inputs_.sources.scan);
    addFromFlag(command);
    addSettingsFlags(command);
    addLabelFlags(command, inputs_);
  }

  void addWhy() {
    CLI::App& command =
        addCommand("why", "Why a node has or lacks a label, or why a pod has no GPU", [this]() -> Result<> {
          const Format form = format().value_or(Format::Table);
          if (!contains(subject_, "/")) return runWhy(subject_, label_, form, inputs_);
          return label_.empty() ? runWhyPod(subject_, form, inputs_)
                                : invalid("a LABEL goes with a node, not with a pod");
        });
    command.footer("It computes a node's labels itself, so give it the controller's configuration flags.");
    command.add_option("NAME", subject_, "NODE, or NAMESPACE/POD")->required()->type_name("");
    command.add_option("LABEL", label_, "A key; feature.node.kubernetes.io/ may be left out")->type_name("");
    addOutputFlag(command, {});
    addFamiliesFlag(command, inputs_.labels.families)->default_str("akash,nfd,gfd,amd");
    addSourceFlags(command);
    addSettingsFlags(command);
    addLabelFlags(command, inputs_);
  }

  void addFit() {
    CLI::App& command =
        addCommand("fit", "Whether an SDL or a Kubernetes workload would fit, where, and if not, why",
                   [this] { return conclude(runFit(deployment_, format().value_or(Format::Table), inputs_)); });
    command.footer(
        "--from also takes an Akash provider's GetStatus or /v1/inventory as JSON.\nExit status: 0 it fits, 1 it does "
        "not or is invalid, 3 undecided.");
    addDeploymentFlags(command, deployment_, "An SDL, a manifest, groups or Kubernetes YAML");
    command.add_flag("--copies", deployment_.request.countsCopies, "Also say how many copies fit");
    addPlacingFlags(command, deployment_);
    addOutputFlag(command, {});
    addSourceFlags(command);
    addSettingsFlags(command);
  }

  void addSdl() {
    CLI::App* sdl =
        app_.add_subcommand("sdl", "Akash's SDL: check it, and make its manifest, groups, hash or Kubernetes objects")
            ->require_subcommand(1);
    const auto add = [&](const char* name, const char* description,
                         std::function<Result<Verdict>(Format)> action) -> CLI::App& {
      CLI::App& command = addCommand(
          name, description,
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
    addFormatsFlag(add("manifest", "The manifest that a provider is sent, with any registry passwords",
                       output(SdlOutput::Manifest)),
                   {"json", "yaml"});
    addFormatsFlag(add("groups", "The groups that go on the chain", output(SdlOutput::Groups)), {"json", "yaml"});
    addFormatsFlag(add("version", "The manifest's hash in hex", output(SdlOutput::Version)), {"json", "yaml"});

    CLI::App& render = add("render", "Kubernetes objects for 'kubectl apply'",
                           [this](Format form) { return runSdlRender(deployment_, form, inputs_); });
    render.footer("With a source flag, the pods are steered to where they fit. Without one, no cluster is read.");
    addFormatsFlag(render, {"yaml", "json"});
    addRenderFlags(render, deployment_.rendering);
    addPlacingFlags(render, deployment_);
    addSourceFlags(render);
    addSettingsFlags(render);
  }

  void addRules() {
    CLI::App& rules = addCommand("rules", "NodeFeatureRules, offline", [this]() -> Result<> {
      const labels::Settings settings = TRY(loadLabelSettings(inputs_));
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
  }

  void addPrune() {
    CLI::App& command =
        addCommand("prune", "Show what gpumuster has written to the cluster, and with --apply remove it",
                   [this] { return conclude(runPrune(prune_, apply_, inputs_.sources)); });
    command.add_flag("--apply,--yes", apply_, "Remove it; without this, nothing is written");
    command.add_flag("--force", prune_.force, "Also labels that a DaemonSet or NVIDIA's GPU operator depends on");
    command.add_flag("--inherited", prune_.inherited, "Instead, what was inherited from NFD and is not computed");
    addFamiliesFlag(command, prune_.families)->default_str("akash,nfd,gfd,amd");
    addNfdInstanceFlag(command, prune_.nfdInstance);
    addClusterFlags(command, inputs_.sources.kubeconfig, inputs_.sources.context);
  }

  void addServe() {
    CLI::App& command = addCommand("serve", "Serve the fleet over HTTP and Akash's gRPC, never writing to the cluster",
                                   [this] { return runServer(server_, inputs_.sources, inputs_.settings); });
    addSourceFlags(command);
    addDurationFlag(command, "--interval", server_.timing.scanInterval, "How often to read this machine again", 10ms);
    addSettingsFlags(command);
    addServerFlags(command, server_, inputs_.settings);
  }

  void addController() {
    CLI::App& command =
        addCommand("controller", "Serve, and as the elected leader keep the nodes' labels right", [this] {
          server_.writesLabels = true;
          server_.labels = inputs_.labels;
          return runServer(server_, inputs_.sources, inputs_.settings);
        });
    addFamiliesFlag(command, inputs_.labels.families)->required();
    addLabelFlags(command, inputs_);
    command.add_flag("--dry-run", server_.dryRun, "Print the changes instead of making them");
    addClusterFlags(command, inputs_.sources.kubeconfig, inputs_.sources.context);
    addSettingsFlags(command);
    addServerFlags(command, server_, inputs_.settings);
    addDurationFlag(command, "--lease-duration", server_.leaseDuration, "How long a dead leader is waited for", 1s);
  }

  CLI::App app_{"Takes the roll call of a Kubernetes cluster's GPUs.", "gpumuster"};
  std::map<const CLI::App*, std::function<Result<>()>> actions_;
  Inputs inputs_{.labels = {kAllFamilies}};
  ServerOptions server_;
  std::string output_ = "table";
  views::Query query_;
  bool watch_ = false;
  std::string subject_;
  std::string label_;
  std::vector<std::string> featureFiles_;
  std::vector<std::string> ruleFiles_;
  labels::PruneOptions prune_{kAllFamilies};
  bool apply_ = false;
  DeploymentFlags deployment_;
  /// Of a command that can say no.
  Verdict answer_ = true;
};

}  // namespace
}  // namespace gpumuster::apps

int main(int argc, char** argv) {
  if (const auto status = gpumuster::host::runIfChild(argc, argv)) return *status;
  std::signal(SIGPIPE, SIG_IGN);
  return gpumuster::apps::CommandLine().run(argc, argv);
}
