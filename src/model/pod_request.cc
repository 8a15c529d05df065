#include "model/pod_request.h"

#include <algorithm>
#include <map>

#include "base/function_ref.h"

namespace gpumuster {
namespace {

using Totals = std::map<std::string, Quantity>;

// Raises `peak` to the steady state, and to the peak during start-up, when each init container runs beside the
// sidecars declared before it.
void aggregate(const PodRequest& pod, FunctionRef<Resources(const ContainerRequest&)> requestOf, Totals& peak) {
  Totals steady;
  const auto start = [&](const ContainerRequest& container, bool keepsRunning) {
    for (const auto& [name, amount] : requestOf(container)) {
      Quantity& running = steady[name];
      Quantity& most = peak[name];
      most = std::max(most, running + amount);
      if (keepsRunning) running += amount;
    }
  };
  for (const auto& container : pod.initContainers) start(container, container.sidecar);
  for (const auto& container : pod.containers) start(container, true);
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

  Totals request;
  aggregate(pod, specified, request);
  aggregate(pod, granted, request);
  aggregate(pod, applied, request);
  for (const auto& [name, amount] : pod.podLimits) {
    if (canBeSetForWholePod(name)) request.emplace(name, amount);
  }
  for (const auto& [name, amount] : pod.podLevel) {
    if (canBeSetForWholePod(name)) request[name] = amount;
  }
  Resources total = Resources::of({request.begin(), request.end()});
  total += pod.overhead;
  return total;
}

}  // namespace gpumuster
