#include "plan/evictions.h"

#include "base/text.h"
#include "ledger/schemes/kai.h"
#include "plan/anti_affinity.h"

namespace gpumuster::plan {

Evictions::Evictions(const Site& site) : site_(site) {
  for (const auto& budget : site.fleet.jobInputs->others.all<DisruptionBudget>())
    budgets_.emplace(budget->namespaceName, budget.get());
  for (const auto& volume : site.fleet.volumes) {
    if (!volume->claim.empty()) localClaims_.insert(volume->claim);
  }
  jobs::forEachJob(site.fleet, *site.supply.ledger, "", [&](const jobs::Job& job) {
    const bool isWhole = job.bound.size() > 1 && job.needsAllPods();
    Shared<std::string> name;
    for (const Pod* pod : job.bound) {
      const jobs::GangKey key = jobs::gangKeyOf(*pod);
      const PodGroup* group = jobs::podGroupOf(site.fleet, job.namespaceName, key);
      if (group != nullptr && group->error.empty() ? group->minMember < 2 : !isWhole && (!key || job.bound.size() == 1))
        continue;
      if (!name) name = std::make_shared<const std::string>(job.text());
      gangs_.emplace(pod, name);
    }
  });
  for (const auto& object : site.fleet.jobInputs->jobs) objects_.emplace(object->name, object.get());
}

const JobObject* Evictions::objectOf(std::string_view namespaceName, std::string_view owner) const {
  const std::size_t slash = owner.rfind('/');
  for (auto [one, end] = objects_.equal_range(owner.substr(slash + 1)); one != end; ++one) {
    if (one->second->namespaceName == namespaceName && *one->second->type == owner.substr(0, slash)) return one->second;
  }
  return nullptr;
}

bool Evictions::isLeftAlone(const Pod& pod) {
  return !pod.mobility || pod.mobility->maker > PodMobility::Maker::Controller || pod.mobility->isTerminating ||
         (pod.devices && ledger::isKaiReservation(pod));
}

const std::vector<const DisruptionBudget*>& Evictions::budgetsOf(const Pod& pod) {
  static const std::vector<const DisruptionBudget*> kNone;
  auto [budget, end] = budgets_.equal_range(pod.namespaceName);
  if (budget == end) return kNone;
  const auto [entry, isNew] = budgetsOfPods_.try_emplace({pod.namespaceName, pod.mobility.get()});
  for (const Labels labels = isNew ? labelsOf(pod) : Labels(); isNew && budget != end; ++budget) {
    if (budget->second->selector && budget->second->selector->matches(labels)) entry->second.push_back(budget->second);
  }
  return entry->second;
}

bool Evictions::hasUnknownBudget(const Pod& pod) {
  // A snapshot keeps no labels of pods.
  return site_.fleet.jobInputs->unlisted.contains(kindOf<DisruptionBudget>()) ||
         (site_.fleet.takenAt && budgets_.contains(pod.namespaceName)) ||
         std::ranges::any_of(budgetsOf(pod), [](const DisruptionBudget* one) { return !one->allowed; });
}

std::string Evictions::gangOf(const Pod& pod) const {
  if (const auto found = gangs_.find(&pod); found != gangs_.end()) return *found->second;
  const std::string& owner = pod.mobility->owner;
  if (owner.starts_with("apps/ReplicaSet/")) return "";
  if (owner.starts_with("ray.io/RayCluster/") && labelValue(labelsOf(pod), "ray.io/node-type") != "worker" &&
      (labelsOf(pod).contains("ray.io/node-type") || contains(pod.name, "-head")))
    return objectKey(pod.namespaceName, cut(owner, "/").second);
  if (pod.devices) return "";
  // It is a launcher, a leader or the like.
  const JobObject* maker = objectOf(pod.namespaceName, owner);
  const std::string top = maker != nullptr && maker->owner.type ? *maker->owner.type + '/' + maker->owner.name : owner;
  const auto [group, rest] = cut(top, "/");
  if (const kube::JobKind* kind = kube::jobKindOf(group, cut(rest, "/").first); kind != nullptr && kind->needsAllPods)
    return objectKey(pod.namespaceName, rest);
  constexpr auto kLabels =
      std::to_array<std::string_view>({"training.kubeflow.org/job-name", "jobset.sigs.k8s.io/jobset-name",
                                       "leaderworkerset.sigs.k8s.io/name", kCoschedulingGroupKey, kKueueGroupKey});
  for (const std::string_view key : kLabels) {
    if (contains(pod.mobility->labels, key) && labelsOf(pod).contains(key))
      return objectKey(pod.namespaceName, labelValue(labelsOf(pod), key));
  }
  return "";
}

bool Evictions::failsItsJob(const Pod& pod) const {
  const JobObject* maker =
      pod.mobility->owner.starts_with("batch/Job/") ? objectOf(pod.namespaceName, pod.mobility->owner) : nullptr;
  return maker != nullptr && maker->failsWithPod;
}

std::string_view Evictions::localClaimOf(const Pod& pod) const {
  for (const std::string& claim : pod.mobility->volumeClaims) {
    if (localClaims_.contains(objectKey(pod.namespaceName, claim))) return claim;
  }
  return "";
}

std::vector<std::string_view> Evictions::harmsOf(const Pod& pod) {
  std::vector<std::string_view> harms;
  if (pod.mobility->maker == PodMobility::Maker::Nobody) harms.emplace_back("no-controller");
  const auto [group, rest] = cut(pod.mobility->owner, "/");
  if (!rest.empty() && kube::jobKindOf(group, cut(rest, "/").first) == nullptr)
    harms.emplace_back("unknown-controller");
  if (pod.mobility->hasLocalData) harms.emplace_back("local-data");
  return harms;
}

const PodPlacement* Evictions::placementOf(const Pod& pod) {
  // A template may name the node itself, and lacks the selector with which Kueue ties each pod to its place.
  const bool isOfApps = pod.devices && pod.devices->ownerGroup == "apps";
  const JobObject* maker =
      !pod.devices || objects_.empty()
          ? nullptr
          : objectOf(pod.namespaceName, isOfApps ? "apps/" + pod.devices->workload.str() : pod.mobility->owner);
  if (const PodShape* shape = maker != nullptr && maker->podSets && maker->podSets->size() == 1
                                  ? maker->podSets->front().shape.get()
                                  : nullptr) {
    const auto isKueues = [](const auto& one) { return one.first.starts_with("kueue.x-k8s.io/"); };
    const bool isTied =
        contains(*pod.mobility->placement, "kubernetes.io/hostname") &&
        (std::ranges::any_of(pod.devices->labels, isKueues) ||
         std::ranges::any_of(pod.devices->annotations, isKueues) || std::ranges::any_of(*maker->labels, isKueues));
    if (isTied || !shape->pod.nodeName.empty()) return &shape->placement;
  }
  const auto [entry, isNew] = placements_.try_emplace(pod.mobility->placement.get());
  if (const auto spec = isNew ? yaml::parse(*pod.mobility->placement) : Error()) {
    if (auto placement = PodPlacement::ofPodSpec(*spec)) entry->second = std::move(*placement);
  }
  return entry->second ? &*entry->second : nullptr;
}

bool Evictions::ignoresCordon(const Pod& pod) {
  const PodPlacement* placement = placementOf(pod);
  return placement != nullptr && !placement->tolerations.empty() &&
         placement->tolerates({std::string(fit::kCordonTaint), "", "NoSchedule"});
}

bool Evictions::keepsToZone(const Pod& pod) const {
  return !pod.mobility->volumeClaims.empty() && site_.fleet.node(pod.nodeName)->node->labels.contains(kZoneLabel);
}

}  // namespace gpumuster::plan
