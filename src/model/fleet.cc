#include "model/fleet.h"

#include <algorithm>

namespace gpumuster {

const NodeReport* NodeState::report() const {
  if (!stored) return nullptr;
  const auto& owners = stored->ownerUids;
  const bool orphaned = !owners.empty() && !node->uid.empty() && std::ranges::find(owners, node->uid) == owners.end();
  return orphaned ? nullptr : stored->report.get();
}

const StorageClass* Fleet::storageClass(std::string_view name) const {
  const auto found =
      std::ranges::find(storageClasses, name, [](const auto& one) { return std::string_view(one->name); });
  return found == storageClasses.end() ? nullptr : found->get();
}

std::optional<ObjectName> LabelInputs::pluginConfigMap(const std::optional<ObjectName>& chosen) const {
  if (chosen || policies.empty() || policies.front()->configMap.empty()) return chosen;
  return ObjectName{policies.front()->operatorNamespace, policies.front()->configMap};
}

}  // namespace gpumuster
