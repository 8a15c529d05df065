#include "model/pod_request.h"

#include "base/function_ref.h"

namespace gpumuster {
namespace {

// The larger of the steady state and the peak during start-up, when each init container runs beside the sidecars
// declared before it.
Resources aggregate(const PodRequest& pod, FunctionRef<Resources(const ContainerRequest&)> requestOf) {
  Resources steady;
  Resources peak;
  for (const auto& container : pod.initContainers) {
    Resources during = requestOf(container);
    during += steady;
    peak.raiseTo(during);
    if (container.sidecar) steady = during;
  }
  for (const auto& container : pod.containers) steady += requestOf(container);
  steady.raiseTo(peak);
  return steady;
}

bool canBeSetForWholePod(std::string_view resource) {
  return resource == kCpu || resource == kMemory || resource.starts_with("hugepages-");
}

}  // namespace

Resources effectiveRequest(const PodRequest& pod) {
  // Only CPU and memory can be resized, so a refused resize leaves the spec's other amounts standing.
  const auto specified = [&](const ContainerRequest& container) {
    Resources standing = container.specified;
    if (pod.resizeInfeasible) {
      standing.set(kCpu, {});
      standing.set(kMemory, {});
    }
    return standing;
  };
  const auto granted = [&](const ContainerRequest& container) {
    Resources amounts = specified(container);
    amounts.overlay(container.granted);
    return amounts;
  };
  const auto applied = [&](const ContainerRequest& container) {
    Resources amounts = granted(container);
    amounts.overlay(container.applied);
    return amounts;
  };

  Resources request = aggregate(pod, specified);
  request.raiseTo(aggregate(pod, granted));
  request.raiseTo(aggregate(pod, applied));
  for (const auto& [name, amount] : pod.podLimits) {
    if (canBeSetForWholePod(name) && !request.find(name)) request.set(name, amount);
  }
  for (const auto& [name, amount] : pod.podLevel) {
    if (canBeSetForWholePod(name)) request.set(name, amount);
  }
  request += pod.overhead;
  return request;
}

}  // namespace gpumuster
