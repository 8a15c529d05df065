#include "ledger/schemes/kubelet_ids.h"

#include "base/text.h"

namespace gpumuster::ledger {

KubeletIds::KubeletIds(const NodeState& state) {
  const NodeReport* report = state.report();
  if (report == nullptr || !report->kubelet) return;
  for (const auto& one : report->kubelet->assignments) {
    auto& ids = ids_[{one.namespaceName, one.pod, one.container, one.resource}];
    for (const auto& id : one.ids) ids.push_back(cut(id, "::").first);
  }
}

std::vector<std::string_view> KubeletIds::of(const Pod& pod, std::string_view container,
                                             std::string_view resource) const {
  const auto found = ids_.find({pod.namespaceName, pod.name, container, resource});
  return found == ids_.end() ? std::vector<std::string_view>() : found->second;
}

}  // namespace gpumuster::ledger
