#pragma once

#include "base/function_ref.h"
#include "health/cluster/inspection.h"
#include "kube/client.h"

namespace gpumuster::sources {

struct PodChoice {
  std::string namespaceName;
  std::string pod;
  /// Empty for the one that holds a GPU.
  std::string container;
  Duration timeout = 20s;
};

/// Runs nvidia-smi in a container. It fails if the pod is missing or not running, or cannot be entered; a container
/// without a working nvidia-smi gives a result with a problem.
Result<health::PodProbeResult> probePod(kube::Client& cluster, const PodChoice& choice, const std::stop_token& stop);

using PodExec = FunctionRef<Result<kube::ExecOutcome>(const kube::ExecRequest&)>;
/// The same, with the command run by `exec`.
Result<health::PodProbeResult> probePod(kube::Api& cluster, PodExec exec, const PodChoice& choice,
                                        const std::stop_token& stop);

}  // namespace gpumuster::sources
