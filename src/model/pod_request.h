#pragma once

#include <string>
#include <vector>

#include "model/resources.h"

namespace gpumuster {

struct ContainerRequest {
  std::string name;
  /// An init container that keeps running.
  bool sidecar = false;
  Resources specified;
  /// During an in-place resize: what the kubelet has granted, and what the runtime has applied.
  Resources granted;
  Resources applied;
  bool operator==(const ContainerRequest&) const = default;
};

/// The parts of a pod that decide how much of its node it takes.
struct PodRequest {
  std::vector<ContainerRequest> initContainers;
  std::vector<ContainerRequest> containers;
  Resources podLevel;
  /// In a manifest, they stand for the requests that neither the pod nor a container makes.
  Resources podLimits;
  Resources overhead;
  /// The kubelet has refused the resize that the spec asks for.
  bool resizeInfeasible = false;
  bool operator==(const PodRequest&) const = default;
};

/// What the scheduler charges for the pod.
Resources effectiveRequest(const PodRequest& pod);

}  // namespace gpumuster
