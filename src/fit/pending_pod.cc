#include "fit/pending_pod.h"

#include <algorithm>

#include "base/text.h"
#include "fit/fit.h"
#include "ledger/schemes/definition.h"

namespace gpumuster::fit {
namespace {

// Selectors are not evaluated, so the count of free devices is only a guide.
std::optional<WaitingCause> explainClaims(const Pod& pod, const Fleet& fleet, const ledger::Ledger& ledger) {
  if (pod.devices->unmadeClaims > 0) {
    return WaitingCause{
        "claim-missing",
        fmt::format("{} not been made from its template",
                    pod.devices->unmadeClaims == 1 ? "a ResourceClaim has" : "several ResourceClaims have"),
        "check that the ResourceClaimTemplate exists in the pod's namespace"};
  }
  for (const std::string& name : pod.devices->claims) {
    const ResourceClaim* claim = fleet.claim(pod.namespaceName, name);
    if (claim == nullptr)
      return WaitingCause{"claim-missing", fmt::format("the ResourceClaim {} does not exist", name), "create it"};
    if (claim->allocated || claim->requests.empty()) continue;
    std::vector<std::string> wanted;
    for (const auto& request : claim->requests)
      wanted.push_back(
          fmt::format("{} x {}", request.count > 0 ? std::to_string(request.count) : "all", request.deviceClass));
    std::int64_t total = 0;
    std::int64_t most = 0;
    for (const auto& node : ledger.nodes) {
      const auto isIdle = [](const ledger::FreeCapacity& capacity) {
        return capacity.scheme == ledger::Scheme::Dra && capacity.share == 1;
      };
      const std::int64_t idle = node->node().takesPods() ? std::ranges::count_if(node->free, isIdle) : 0;
      total += idle;
      most = std::max(most, idle);
    }
    return WaitingCause{"claim-unallocated",
                        fmt::format("the ResourceClaim {} wants {} and has none; DRA has {}, at most {} on one node",
                                    name, join(wanted, " and "), counted(total, "idle card"), most),
                        fmt::format("{}check the DeviceClass and the claim's selectors, which are not weighed here",
                                    most < claim->requests.front().count ? "free cards on one node, and " : "")};
  }
  return std::nullopt;
}

}  // namespace

WaitingCause explainWaiting(const Shared<Pod>& pod, const Fleet& fleet, const Supply& supply) {
  const PodPlacement* placement = pod->devices->placement.get();
  if (placement == nullptr) return {"undecided", "its spec could not be read", "see 'kubectl describe pod'"};
  if (!placement->gates.empty()) {
    return {"gated", "it has the scheduling gates " + join(placement->gates, ", "),
            "ask the controller that set them, such as a queue, why it waits"};
  }
  Workload workload;
  workload.demands.push_back(demandOf(pod, *placement, 1, workload.unchecked));
  std::string pinnedBy;
  for (const std::string& name : pod->devices->claims) {
    const ResourceClaim* claim = fleet.claim(pod->namespaceName, name);
    if (claim == nullptr || claim->nodeName.empty()) continue;
    pinnedBy = name;
    workload.demands.front().constraints.selector.labels.push_back(
        {"metadata.name", NodeRequirement::Operator::In, {claim->nodeName}, true});
  }
  Answer answer = decide(workload, supply);
  const auto unchecked = [&](std::string_view check) {
    return std::ranges::find(answer.unchecked, check, &Unchecked::check);
  };
  if (const auto bad = unchecked("gpu-fraction"); bad != answer.unchecked.end())
    return {"bad-request", bad->reason, "write a fraction above 0 and at most 1, or a whole number of MiB"};
  if (answer.fits == false && unchecked("dra") != answer.unchecked.end())
    return {"undecided", "no device plugin has room for it, but DRA may serve its request",
            "see the scheduler's words, and whether a DeviceClass has an extendedResourceName", std::move(answer)};
  if (answer.fits != true) {
    std::vector<std::string> changes;
    for (const Change& change : answer.changes) changes.push_back(change.summary);
    if (!pinnedBy.empty())
      changes = {fmt::format(
          "make room on the node that has the devices of the ResourceClaim {}, or make the claim anew", pinnedBy)};
    return {answer.fits ? "does-not-fit" : "undecided", answer.reasons.front().summary,
            changes.empty() ? "free or add what it lacks; 'gpumuster gpus' shows each card" : join(changes, "; "),
            std::move(answer)};
  }
  if (auto cause = explainClaims(*pod, fleet, *supply.ledger)) return std::move(*cause);

  const std::string headroom = "there is room for it on " + answer.placements.front().node;
  for (const ledger::GpuRequest& request : ledger::requestsOf(*pod, *supply.ledger->config)) {
    const std::string_view needed = ledger::definitionOf(request.scheme).scheduler;
    if (needed.empty() || placement->scheduler != kDefaultScheduler) continue;
    return {"wrong-scheduler",
            fmt::format("{}, but the default scheduler does not assign {} shares", headroom,
                        ledger::schemeName(request.scheme)),
            fmt::format("set schedulerName: {}", needed), std::move(answer)};
  }
  return {"fits", fmt::format("{}, so the GPUs are not what holds it up", headroom),
          fmt::format("see the scheduler's words and what was not checked; else check that {} runs, and any queue, "
                      "quota or gang that the pod is in",
                      placement->scheduler),
          std::move(answer)};
}

}  // namespace gpumuster::fit
