#include "sources/pod_probe.h"

#include <algorithm>
#include <array>

#include "base/json_reader.h"
#include "base/text.h"
#include "health/parsers/captures.h"
#include "kube/collection.h"
#include "kube/kinds/metadata.h"

namespace gpumuster::sources {
namespace {

struct PodOutline {
  std::string node;
  std::string phase;
  std::string defaultContainer;
  std::vector<std::string> containers;
  std::vector<std::string> withGpus;
  /// Those that the kubelet says are not running.
  Names stopped;
};

void readOutlineContainer(json::Value item, bool isInit, PodOutline& pod) {
  std::string name;
  bool holdsGpu = false;
  bool stays = !isInit;
  const auto readResources = [&](std::string_view key, json::Value value) {
    if (key == "claims") holdsGpu = true;
    if (key != "limits") return;
    for (const auto& [resource, amount] : kube::readResources(value))
      holdsGpu = holdsGpu || (!amount.isZero() && (contains(resource, "gpu") || resource.starts_with("nvidia.com/")));
  };
  item.fields([&](std::string_view key, json::Value value) {
    if (key == "name") name = value.text();
    if (key == "restartPolicy") stays = stays || value.text() == "Always";
    if (key == "resources") value.fields(readResources);
  });
  if (stays) pod.containers.push_back(name);
  if (stays && holdsGpu) pod.withGpus.push_back(name);
}

void readOutlineStatus(json::Value item, PodOutline& pod) {
  std::string name;
  bool isStopped = false;
  item.fields([&](std::string_view key, json::Value value) {
    if (key == "name") name = value.text();
    if (key == "state") value.fields([&](std::string_view state, json::Value) { isStopped = state != "running"; });
  });
  if (isStopped) pod.stopped.insert(name);
}

Result<PodOutline> readOutline(std::string_view text) {
  PodOutline pod;
  const auto readSpec = [&](std::string_view key, json::Value value) {
    if (key == "nodeName") pod.node = value.text();
    if (key == "containers" || key == "initContainers")
      value.items([&](json::Value item) { readOutlineContainer(item, key != "containers", pod); });
  };
  const auto readStatus = [&](std::string_view key, json::Value value) {
    if (key == "phase") pod.phase = value.text();
    if (key == "containerStatuses" || key == "initContainerStatuses")
      value.items([&](json::Value item) { readOutlineStatus(item, pod); });
  };
  TRY(json::read(text, [&](json::Value root) {
    root.fields([&](std::string_view key, json::Value value) {
      if (key == "metadata")
        pod.defaultContainer = kube::readMetadata(value).annotations["kubectl.kubernetes.io/default-container"];
      if (key == "spec") value.fields(readSpec);
      if (key == "status") value.fields(readStatus);
    });
  }));
  return pod;
}

Result<std::string> chooseContainer(const PodOutline& pod, const PodChoice& choice, const std::string& name) {
  const auto& candidates = !choice.container.empty() || pod.withGpus.empty() ? pod.containers : pod.withGpus;
  std::string chosen = choice.container.empty() ? pod.defaultContainer : choice.container;
  if (!isAmong(candidates, chosen)) {
    if (!choice.container.empty() || candidates.empty())
      return invalid("{} has no container '{}'; it has {}", name, printable(choice.container, 100),
                     join(pod.containers, ", "));
    chosen = candidates.front();
  }
  if (pod.stopped.contains(chosen))
    return unavailable("the container {} of {} is not running; see 'kubectl describe pod'", chosen, name);
  return chosen;
}

// runc and crun put the name in different places, and the runtimes put the words on different channels.
bool lacksProgram(const kube::ExecOutcome& outcome) {
  if (outcome.exitCode == 0) return false;
  const std::string said =
      lowerCase(outcome.failure + '\n' + outcome.errors.substr(0, 4096) + '\n' + outcome.output.substr(0, 4096));
  return outcome.exitCode == 127 ||
         (contains(said, "nvidia-smi") && (contains(said, "not found") || contains(said, "no such file or directory")));
}

Error explainRefusal(const Error& error, const PodChoice& choice, const std::string& name, const char* needed) {
  if (error.kind == ErrorKind::NotFound)
    return {error.kind, fmt::format("there is no pod {}; see 'gpumuster pods'", name)};
  if (error.kind != ErrorKind::Denied || error.httpStatus == 401) return error.in("cannot inspect " + name);
  return {error.kind, fmt::format("no permission to inspect {}: that takes {} in {} ({})", name, needed,
                                  choice.namespaceName, cut(error.message, "; grant").first)};
}

void understand(const kube::ExecOutcome& outcome, health::PodProbeResult& probe) {
  constexpr std::size_t kMaxShownBytes = 4000;
  if (lacksProgram(outcome)) {
    probe.problem =
        "the container has no nvidia-smi; NVIDIA's runtime adds it when NVIDIA_DRIVER_CAPABILITIES includes utility";
    return;
  }
  auto capture = health::readNvidiaSmi(outcome.output + '\n' + (outcome.exitCode == 0 ? "" : outcome.errors));
  if (capture && *capture) {
    probe.seen = std::move((*capture)->front());
    probe.seen->source = "nvidia-smi";
    probe.problem = probe.seen->problem;
    if (contains(probe.problem, "Unknown Error"))
      probe.problem += "; the container has probably lost its devices in a 'systemctl daemon-reload': restart the pod";
    return;
  }
  probe.problem = !outcome.exitCode       ? "nvidia-smi could not be started: " + printable(outcome.failure, 300)
                  : outcome.exitCode == 0 ? "what nvidia-smi printed is not its report"
                                          : fmt::format("nvidia-smi exited with status {}", *outcome.exitCode);
  const std::string printed = (outcome.output + '\n' + outcome.errors).substr(0, kMaxShownBytes);
  for (const auto line : split(printed, "\n")) probe.output += printable(line) + '\n';
}

}  // namespace

Result<health::PodProbeResult> probePod(kube::Api& cluster, PodExec exec, const PodChoice& choice,
                                        const std::stop_token& stop) {
  const std::string name = objectKey(choice.namespaceName, choice.pod);
  if (!isDnsSubdomain(choice.namespaceName) || !isDnsSubdomain(choice.pod))
    return invalid("'{}' is not NAMESPACE/POD; see 'gpumuster pods'", printable(name, 300));
  const auto text = cluster.call({.path = kube::pathOf(kindOf<Pod>(), choice.namespaceName, choice.pod)}, stop);
  if (!text) return explainRefusal(text.error(), choice, name, "get on pods");
  const PodOutline pod = TRY(readOutline(*text));
  if (pod.phase != "Running")
    return unavailable("{} is {}, not Running, so nothing can be run in it; see 'gpumuster why {}'", name,
                       pod.phase.empty() ? "Pending" : printable(pod.phase, 30), name);
  const std::string container = TRY(chooseContainer(pod, choice, name));

  health::PodProbeResult probe{choice.namespaceName, choice.pod, container, pod.node, pod.withGpus};
  std::erase(probe.otherContainers, container);
  const Deadline deadline = Deadline::after(choice.timeout, stop);
  // GKE leaves it off the PATH.
  for (const char* program : {"nvidia-smi", "/usr/local/nvidia/bin/nvidia-smi"}) {
    const auto outcome =
        exec({choice.namespaceName, choice.pod, container, {program, "-q", "-x"}, deadline.at - systemClock().now()});
    if (!outcome && !deadline.passed())
      return explainRefusal(outcome.error(), choice, name, "get and create on pods/exec");
    if (!outcome)
      probe.problem =
          fmt::format("nvidia-smi did not answer within {}; the driver may hang", formatDuration(choice.timeout));
    if (outcome) understand(*outcome, probe);
    if (!outcome || !lacksProgram(*outcome)) break;
  }
  return probe;
}

Result<health::PodProbeResult> probePod(kube::Client& cluster, const PodChoice& choice, const std::stop_token& stop) {
  return probePod(cluster, [&](const kube::ExecRequest& request) { return cluster.exec(request, stop); }, choice, stop);
}

}  // namespace gpumuster::sources
