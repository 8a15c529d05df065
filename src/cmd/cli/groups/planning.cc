#include "api/query.h"
#include "cmd/cli/deployment_flags.h"
#include "cmd/cli/groups/groups.h"
#include "cmd/cli/plan_commands.h"
#include "cmd/cli/source_flags.h"
#include "cmd/cli/view_flags.h"

namespace gpumuster::cmd {
namespace {

using api::Format;

void addFit(CommandLine& line) {
  auto& deployment = line.keep<DeploymentFlags>();
  CLI::App& command =
      line.addCommand({kDeploy, "fit", "Say whether an SDL or a Kubernetes workload would fit, where, and if not, why",
                       "gpumuster fit examples/sdl/chat.yaml --from examples/fleet"},
                      [&] { return line.conclude(runFit(deployment, line.presentation(), line.targets)); });
  addNote(
      command,
      "--from also takes an Akash provider's GetStatus or /v1/inventory as JSON.\nExit status: 0 it fits, 1 it does "
      "not or is invalid, 3 undecided.");
  addDeploymentFlags(command, deployment, "An SDL, a manifest, groups or Kubernetes YAML");
  command.add_flag("--copies", deployment.request.countsCopies, "Also say how many copies fit");
  command.add_flag("--allow-unknown-fields", deployment.allowsUnknownFields,
                   "Only warn of fields that a later Kubernetes may have");
  addPlacingFlags(command, deployment);
  line.addOutputFlag(command, {});
  line.addAskingFlags(command);
  line.readsFile(deployment.file);
}

void addPlan(CommandLine& line) {
  auto& subject = line.keep<std::string>();
  CLI::App* plan =
      line.app.add_subcommand("plan", "Plan a drain, or the moves that make room for a job; nothing is changed")
          ->group(kDeploy)
          ->footer("Example: gpumuster plan room ml/big --from examples/jobs.yaml")
          ->require_subcommand(1);
  const api::View& ofDrain = api::viewNamed("plan-drain");
  CLI::App& drain = line.addCommand(
      {"Commands", "drain", std::string(ofDrain.summary), "gpumuster plan drain gpu-1 --from examples/jobs.yaml"},
      [&] { return line.conclude(runPlanDrain(line.arguments, line.presentation(), line.targets)); }, plan);
  addParameterFlags(drain, ofDrain, line.arguments);
  CLI::App& room = line.addCommand(
      {"Commands", "room", std::string(api::viewNamed("plan-room").summary),
       "gpumuster plan room ml/big --from examples/jobs.yaml"},
      [&] { return line.conclude(runPlanRoom(subject, line.arguments, line.presentation(), line.targets)); }, plan);
  room.add_option("JOB", subject, "A file of Kubernetes YAML, NAMESPACE/NAME or NAMESPACE/KIND/NAME")
      ->required()
      ->type_name("");
  room.add_option("-n,--namespace", line.namespaceName, "The job's namespace")->type_name("NAME");
  addParameterFlags(room, api::viewNamed("plan-room-for-file"), line.arguments);
  for (CLI::App* command : {&drain, &room}) {
    addNote(*command, "Exit status: 0 nothing blocks the plan, 1 something does, 3 undecided.");
    line.addOutputFlag(*command, {});
    line.addReadingFlags(*command);
    addViaFlags(*command, line.inputs.via);
  }
}

void addSdl(CommandLine& line) {
  auto& deployment = line.keep<DeploymentFlags>();
  CLI::App* sdl =
      line.app.add_subcommand("sdl", "Check an Akash SDL, or make its manifest, groups, hash or Kubernetes objects")
          ->group(kDeploy)
          ->footer("Example: gpumuster sdl check examples/sdl/chat.yaml")
          ->require_subcommand(1);
  const auto add = [&](const char* name, const char* description,
                       std::function<Result<YesNo>(Format)> action) -> CLI::App& {
    CLI::App& command = line.addCommand(
        {"Commands", name, description, fmt::format("gpumuster sdl {} examples/sdl/chat.yaml", name)},
        [&, run = std::move(action)] { return line.conclude(run(line.format().value_or(Format::Table))); }, sdl);
    addDeploymentFlags(command, deployment, "An SDL, or a manifest or groups as JSON");
    return command;
  };
  const auto output = [&](SdlOutput which) {
    return [&deployment, which](Format form) { return runSdlOutput(which, deployment, form); };
  };
  line.addOutputFlag(add("check", "List every error, and where Akash's two parsers disagree",
                         [&](Format form) { return runSdlCheck(deployment, form); }),
                     {});
  line.addFormatsFlag(add("manifest", "Print the manifest that a provider is sent, with any registry passwords",
                          output(SdlOutput::Manifest)),
                      {"json", "yaml"});
  line.addFormatsFlag(add("groups", "Print the groups that go on the chain", output(SdlOutput::Groups)),
                      {"json", "yaml"});
  line.addFormatsFlag(add("version", "Print the manifest's hash in hex", output(SdlOutput::Version)), {"json", "yaml"});

  CLI::App& render = add("render", "Print Kubernetes objects for 'kubectl apply'",
                         [&](Format form) { return runSdlRender(deployment, form, line.inputs); });
  addNote(render, "With a source flag, the pods are steered to where they fit. Without one, no cluster is read.");
  line.addFormatsFlag(render, {"yaml", "json"});
  addRenderFlags(render, deployment.rendering);
  addPlacingFlags(render, deployment);
  line.addReadingFlags(render);
  line.readsFile(deployment.file);
}

}  // namespace

void addPlanningCommands(CommandLine& line) {
  addFit(line);
  addPlan(line);
  addSdl(line);
}

}  // namespace gpumuster::cmd
