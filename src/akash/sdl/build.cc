#include "akash/sdl/build.h"

#include <algorithm>
#include <set>

namespace gpumuster::sdl {
namespace {

// Each use of a name takes a number, and the name keeps its last. In Go each target that is not global takes one too.
ByName<std::int64_t> numberLeasedIps(const Document& document, Dialect dialect) {
  std::set<std::string_view> deployed;
  for (const auto& assignment : document.assignments) deployed.insert(assignment.service());
  std::vector<std::string> uses;
  for (const auto& [name, entry] : document.services) {
    if (dialect == Dialect::Go && !deployed.contains(name)) continue;
    for (const auto& expose : entry.exposes) {
      for (const auto& target : expose.targets) {
        if (!target.ip.empty() || (dialect == Dialect::Go && !target.global)) uses.push_back(target.ip);
      }
    }
  }
  std::ranges::sort(uses);
  ByName<std::int64_t> numbers;
  for (std::int64_t number = 0; const auto& name : uses) numbers[name] = ++number;
  return numbers;
}

std::vector<Expose> exposesOf(const ServiceEntry& entry, const ByName<std::int64_t>& ipNumbers, Dialect dialect) {
  std::vector<Expose> exposes;
  for (const auto& written : entry.exposes) {
    if (written.targets.empty() && dialect == Dialect::Go) exposes.push_back(written.common);
    for (const auto& target : written.targets) {
      Expose& expose = exposes.emplace_back(written.common);
      expose.service = target.service;
      expose.global = target.global;
      expose.ip = target.ip;
      if (!target.ip.empty()) expose.ipNumber = ipNumbers.at(target.ip);
    }
  }
  sortExposes(exposes);
  return exposes;
}

}  // namespace

Deployment buildDeployment(const Document& document, Dialect dialect) {
  const auto ipNumbers = numberLeasedIps(document, dialect);
  const bool sharesUnits = dialect == Dialect::Ts || !document.isVersion20;
  ByName<Group> groups;
  ByName<ByName<std::int64_t>> idsByPlacement;
  for (const auto& assignment : document.assignments) {
    const Placement& placement = document.placements.at(assignment.placement());
    const Profile& profile = document.profiles.at(assignment.profile);
    const ServiceEntry& entry = document.services.at(assignment.service());
    Group& group = groups.try_emplace(assignment.placement(), placement.group).first->second;

    Service service = entry.service;
    service.count = assignment.count;
    service.exposes = exposesOf(entry, ipNumbers, dialect);
    service.interconnectGroup = profile.interconnectGroup;
    service.needs = profile.needs;
    service.needs.endpoints = endpointsOf(service.exposes);
    std::int64_t& id = idsByPlacement[group.name][assignment.profile];
    if (id == 0 || !sharesUnits) id = std::ssize(group.units) + 1;
    service.needs.id = id;
    addToUnit(service, placement.prices.at(assignment.profile), group.units);

    const Attribute tee{"tee/type", service.params ? service.params->tee : ""};
    if (!tee.value.empty() && !std::ranges::binary_search(group.attributes, tee)) {
      group.attributes.insert(std::ranges::upper_bound(group.attributes, tee), tee);
    }
    group.services.push_back(std::move(service));
  }
  Deployment deployment;
  for (auto& entry : groups) deployment.groups.push_back(std::move(entry.second));
  return deployment;
}

}  // namespace gpumuster::sdl
