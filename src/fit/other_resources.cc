#include "fit/other_resources.h"

#include <algorithm>

#include "fit/container_split.h"
#include "fit/placement_problem.h"
#include "gpus/mig.h"
#include "gpus/resources.h"

namespace gpumuster::fit {
namespace {

// The same cards under another name come first, and then the instances: those that are large enough, from the smallest.
std::pair<int, std::int64_t> distanceBetween(std::string_view wanted, std::string_view other) {
  if (withoutSharedSuffix(wanted) == withoutSharedSuffix(other)) return {0, 0};
  const auto sizeOf = [](std::string_view name) {
    return MigProfile::parse(name).value_or(MigProfile{.memoryBytes = INT64_MAX}).memoryBytes;
  };
  return sizeOf(other) >= sizeOf(wanted) ? std::pair(1, sizeOf(other)) : std::pair(2, -sizeOf(other));
}

}  // namespace

std::optional<Change> findOtherResource(const Workload& workload, const Supply& supply, Budget budget) {
  constexpr std::size_t kMaxTried = 16;
  if (workload.demands.size() != 1 || workload.demands.front().constraints.scheme) return std::nullopt;
  const Demand& demand = workload.demands.front();
  const auto wanted =
      std::ranges::find_if(demand.need, [](const auto& one) { return !vendorOfResource(one.first).empty(); });
  if (wanted == demand.need.end()) return std::nullopt;
  Names offered;
  for (const auto& host : supply.hosts) {
    for (const auto& [name, free] : host->free) {
      if (free > 0 && name != wanted->first && vendorOfResource(name) == vendorOfResource(wanted->first))
        offered.insert(name);
    }
  }
  std::vector<std::string> names(offered.begin(), offered.end());
  std::ranges::stable_sort(names, {}, [&](const std::string& name) { return distanceBetween(wanted->first, name); });
  names.resize(std::min(names.size(), kMaxTried));
  for (const std::string& name : names) {
    // Only a virtual machine can use a card that is passed through.
    if (name.ends_with("/pgpu") || name.ends_with("_pf") || passedThroughBy(name)) continue;
    Workload trial = workload;
    Demand& changed = trial.demands.front();
    changed.need.erase(wanted->first);
    changed.need[name] += wanted->second;
    changed.constraints.wantsSeveralUnits =
        demand.parts && wanted->second > leastRequest(*demand.parts, wanted->first, 1);
    for (ledger::GpuRequest& request : changed.shares)
      request.resource = request.resource == wanted->first ? name : request.resource;
    if (PlacementProblem(supply, trial, Assumption::Sure).attempt(trial.demands, 1, budget).fits != true) continue;
    const std::string_view kind = name.starts_with(kMigPrefix)    ? "a part"
                                  : name.ends_with(kSharedSuffix) ? "a share"
                                                                  : "";
    return Change{demand.name(), "resource", wanted->first, name,
                  fmt::format("let {} ask for {}{} in place of {}", demand.name(), name,
                              kind.empty() ? "" : fmt::format(", {} of a card,", kind), wanted->first)};
  }
  return std::nullopt;
}

}  // namespace gpumuster::fit
