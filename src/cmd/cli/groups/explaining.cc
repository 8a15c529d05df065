#include "base/text.h"
#include "cmd/cli/commands.h"
#include "cmd/cli/groups/groups.h"
#include "cmd/cli/label_flags.h"
#include "cmd/cli/source_flags.h"
#include "cmd/common/flags.h"

namespace gpumuster::cmd {
namespace {

void addWhy(CommandLine& line) {
  auto& why = line.keep<WhySubject>();
  CLI::App& command =
      line.addCommand({kDiagnose, "why", "Explain why a node has or lacks a label, or why a pod or a job has no GPU",
                       "gpumuster why ml/trainer-0"},
                      [&] {
                        if (why.namespaceName.empty()) why.namespaceName = line.namespaceName;
                        return line.conclude(runWhy(why, line.presentation(), line.targets));
                      });
  addNote(command, "It computes a node's labels itself, so give it the controller's configuration flags.");
  command.add_option("NAME", why.name, "NODE, NAMESPACE/NAME or NAMESPACE/KIND/NAME, or with -n the rest of that")
      ->required()
      ->type_name("");
  command.add_option("LABEL", why.label, "A key; feature.node.kubernetes.io/ may be left out")->type_name("");
  command.add_option("-n,--namespace", why.namespaceName, "The pod's or the job's namespace")->type_name("NAME");
  line.addOutputFlag(command, {});
  addFamiliesFlag(command, line.inputs.labels.families)->default_str("akash,nfd,gfd,amd");
  line.addAskingFlags(command);
  addLabelFlags(command, line.inputs);
}

void addInspect(CommandLine& line) {
  auto& subject = line.keep<std::string>();
  auto& pod = line.keep<sources::PodChoice>();
  CLI::App& command =
      line.addCommand({kDiagnose, "inspect", "Compare the GPUs that a pod sees with those that it was given",
                       "gpumuster inspect ml/trainer-0"},
                      [&] {
                        if (pod.namespaceName.empty()) pod.namespaceName = line.namespaceName;
                        const auto [first, rest] = cut(subject, "/");
                        const bool isBare = !pod.namespaceName.empty() && rest.empty();
                        pod.pod = isBare ? first : rest;
                        if (pod.namespaceName.empty() || (!isBare && first != "pod")) pod.namespaceName = first;
                        return line.conclude(runInspect(pod, line.presentation(), line.inputs));
                      });
  addNote(command, "Exit status: 0 ok or warning, 1 a card has failed or is not seen, 3 nvidia-smi could not be run.");
  command.add_option("NAME", subject, "NAMESPACE/POD or, with -n, POD")->required()->type_name("");
  command.add_option("-n,--namespace", pod.namespaceName, "The pod's namespace")->type_name("NAME");
  command.add_option("-c,--container", pod.container, "By default, the one that holds a GPU")->type_name("NAME");
  addDurationFlag(command, "--timeout", pod.timeout, "How long nvidia-smi may take");
  line.addOutputFlag(command, {});
  addContextFlags(command, line.inputs.sources.kubeconfig, line.contexts);
}

}  // namespace

void addExplainingCommands(CommandLine& line) {
  addWhy(line);
  addInspect(line);
}

}  // namespace gpumuster::cmd
