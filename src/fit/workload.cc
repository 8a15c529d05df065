#include "fit/workload.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace gpumuster::fit {
namespace {

Demand demandOfUnit(const sdl::Unit& unit, const sdl::Group& group) {
  const sdl::Needs& needs = unit.needs;
  Demand demand{.group = group.name, .count = unit.count};
  demand.need = {{std::string(kCpu), needs.millicores},
                 {std::string(kMemory), needs.memoryBytes},
                 {std::string(kCards), needs.gpus},
                 {std::string(kPods), 1}};
  if (needs.gpus > 0) demand.constraints.gpus = needs.gpuChoices;
  demand.constraints.arch = needs.arch();
  for (const auto& volume : needs.volumes) {
    if (!volume.isPersistent()) {
      if (volume.isInMemory() || !demand.need.emplace(kEphemeralStorage, volume.bytes).second)
        demand.scratch.push_back({volume.name, volume.isInMemory() ? kMemory : kEphemeralStorage, volume.bytes});
      continue;
    }
    demand.claims.push_back({volume.storageClass(), volume.bytes});
    auto& classes = demand.constraints.storageClasses;
    if (!isAmong(classes, volume.storageClass())) classes.push_back(volume.storageClass());
  }
  for (const auto& service : group.services) {
    if (service.needs.id == needs.id && service.count > 0) demand.members.push_back({service.name, service.count});
  }
  if (demand.members.empty()) demand.members.push_back({fmt::format("resource-{}", needs.id), unit.count});
  return demand;
}

}  // namespace

bool isBytes(std::string_view resource) {
  return resource == kMemory || resource == kEphemeralStorage || resource.starts_with("hugepages-");
}

Amounts amountsOf(const Resources& resources) {
  Amounts amounts;
  for (const auto& [name, amount] : resources) amounts.emplace(name, name == kCpu ? amount.milli() : amount.whole());
  return amounts;
}

std::string amountText(std::string_view resource, std::int64_t amount) {
  if (resource == kCpu) return amount % 1000 == 0 ? std::to_string(amount / 1000) : fmt::format("{}m", amount);
  if (!isBytes(resource)) return std::to_string(amount);
  constexpr std::size_t kMaxReadable = 8;
  const std::string exact = exactBytes(amount);
  return exact.size() <= kMaxReadable ? exact : "about " + formatBytes(amount);
}

std::string describeAmount(std::string_view resource, std::int64_t amount) {
  if (resource == kCards) return counted(amount, "GPU");
  if (resource == kPods) return counted(amount, "pod slot");
  if (resource == kCpu) return amountText(resource, amount) + " CPU";
  return fmt::format("{} {}{}", amountText(resource, amount), isBytes(resource) ? "of " : "",
                     resource == kEphemeralStorage ? "ephemeral storage" : resource);
}

std::string Demand::name() const {
  std::string names;
  for (const auto& member : members) names += (names.empty() ? "" : "+") + nameOf(member);
  return names;
}

std::string Demand::nameOf(const Member& member) const {
  return showsGroup ? objectKey(group, member.service) : member.service;
}

std::int64_t Demand::needOf(std::string_view resource) const {
  const auto found = need.find(resource);
  Quantity total = Quantity::of(found == need.end() ? 0 : found->second);
  for (const Scratch& volume : scratch) total += Quantity::of(volume.resource == resource ? volume.bytes : 0);
  for (const Claim& claim : claims)
    total += Quantity::of(claim.isLocal && resource == kEphemeralStorage ? claim.bytes : 0);
  return total.whole();
}

Demand demandOf(Shared<Pod> pod, const PodPlacement& placement, std::int64_t count, std::vector<Unchecked>& unchecked) {
  Demand demand{pod->namespaceName, {{pod->name, count}}, count, amountsOf(pod->request)};
  std::erase_if(demand.need, [](const auto& entry) { return entry.second == 0; });
  demand.need.emplace(kPods, 1);
  demand.constraints.selector = placement.selector;
  demand.constraints.tolerations = placement.tolerations;
  for (const auto& [check, what] : placement.unmodelled)
    unchecked.push_back({check, fmt::format("{} has {}", pod->name, what)});
  demand.pod = std::move(pod);
  return demand;
}

Workload workloadOf(const sdl::Deployment& deployment) {
  Workload workload{.isAkash = true};
  for (const auto& group : deployment.groups) {
    std::set<std::int64_t> ips;
    for (const auto& unit : group.units) {
      if (unit.count > 0) workload.demands.push_back(demandOfUnit(unit, group));
      for (const auto& endpoint : unit.needs.endpoints) {
        if (endpoint.kind == sdl::Endpoint::Kind::LeasedIp) ips.insert(endpoint.number);
      }
    }
    workload.leasedIps += std::ssize(ips);

    std::vector<std::string> keys;
    for (const auto& attribute : group.attributes) keys.push_back(attribute.key);
    if (!keys.empty()) {
      workload.unchecked.push_back(
          {"placement-attributes", fmt::format("{} asks for the provider attributes {}, which are on the chain",
                                               group.name, join(keys, ", "))});
    }
    const auto isSet = [](const sdl::Texts& auditors) { return auditors && !auditors->empty(); };
    if (isSet(group.signedByAll) || isSet(group.signedByAny)) {
      workload.unchecked.push_back(
          {"signed-by", fmt::format("{} asks for auditors' signatures, which are on the chain", group.name)});
    }
  }
  return workload;
}

}  // namespace gpumuster::fit
