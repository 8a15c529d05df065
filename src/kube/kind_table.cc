#include "kube/kind_table.h"

#include <algorithm>

#include "base/listed.h"
#include "kube/kinds/job_kind.h"
#include "ledger/schemes/definition.h"

namespace gpumuster::kube {
namespace {

std::vector<Kind> withFurtherKinds(std::vector<Kind> kinds) {
  for (const JobKind& job : allJobKinds()) {
    if (job.kind) kinds.push_back(*job.kind);
  }
  for (const ledger::SchemeDefinition& scheme : ledger::allSchemes()) {
    if (scheme.configKind) kinds.push_back(*scheme.configKind);
  }
  return kinds;
}

}  // namespace

std::span<const Kind> allKinds() {
  static const std::vector<Kind> kKinds = withFurtherKinds({
      // clang-format off
      LISTED(Kind, nodeKind),
      LISTED(Kind, podKind),
      LISTED(Kind, nodeReportKind),
      LISTED(Kind, heartbeatKind),
      LISTED(Kind, storageClassKind),
      LISTED(Kind, persistentVolumeKind),
      LISTED(Kind, nodeFeatureKind),
      LISTED(Kind, nodeFeatureRuleKind),
      LISTED(Kind, nodeFeatureGroupKind),
      LISTED(Kind, namespaceKind),
      LISTED(Kind, clusterPolicyKind),
      LISTED(Kind, configMapKind),
      LISTED(Kind, daemonSetKind),
      LISTED(Kind, cephClusterKind),
      LISTED(Kind, resourceSliceKind),
      LISTED(Kind, resourceClaimKind),
      LISTED(Kind, resourceClaimTemplateKind),
      LISTED(Kind, deviceClassKind),
      LISTED(Kind, deviceTaintRuleKind),
      LISTED(Kind, queuedWorkloadKind),
      LISTED(Kind, localQueueKind),
      LISTED(Kind, clusterQueueKind),
      LISTED(Kind, cohortKind),
      LISTED(Kind, resourceFlavorKind),
      LISTED(Kind, volcanoPodGroupKind),
      LISTED(Kind, volcanoQueueKind),
      LISTED(Kind, kaiPodGroupKind),
      LISTED(Kind, kaiQueueKind),
      LISTED(Kind, coschedulingPodGroupKind),
      LISTED(Kind, resourceQuotaKind),
      LISTED(Kind, disruptionBudgetKind),
      LISTED(Kind, cardHistoryKind),
      LISTED(Kind, repairBudgetKind),
      LISTED(Kind, medik8sMaintenanceKind),
      LISTED(Kind, nvidiaMaintenanceKind),
      // clang-format on
  });
  return kKinds;
}

const Kind& infoOf(ObjectKind kind) {
  const auto found = std::ranges::find(allKinds(), kind, &Kind::id);
  if (found == allKinds().end()) throw std::logic_error("a kind is missing from kube/kind_table.cc");
  return *found;
}

std::vector<ObjectKind> kindsFor(Use use) {
  std::vector<ObjectKind> kinds;
  for (const Kind& kind : allKinds()) {
    if (kind.use == use) kinds.push_back(kind.id);
  }
  return kinds;
}

const std::string* nodeNameOf(const Object& object) {
  const auto nodeOf = infoOf(object.kind()).nodeOf;
  return nodeOf != nullptr ? nodeOf(object) : nullptr;
}

bool isSameVersion(const Object& a, const Object& b) {
  const auto isSame = infoOf(a.kind()).isSame;
  return a == b || (a.kind() == b.kind() && isSame != nullptr && isSame(a, b));
}

}  // namespace gpumuster::kube
