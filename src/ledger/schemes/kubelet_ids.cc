#include "ledger/schemes/kubelet_ids.h"

#include "base/text.h"

namespace gpumuster::ledger {

std::vector<std::string_view> kubeletIds(const NodeState& state, const Pod& pod, std::string_view container,
                                         std::string_view resource) {
  std::vector<std::string_view> ids;
  const NodeReport* report = state.report();
  if (report == nullptr || !report->kubelet) return ids;
  for (const auto& one : report->kubelet->assignments) {
    if (one.pod != pod.name || one.namespaceName != pod.namespaceName || one.container != container ||
        one.resource != resource)
      continue;
    for (const auto& id : one.ids) ids.push_back(cut(id, "::").first);
  }
  return ids;
}

}  // namespace gpumuster::ledger
