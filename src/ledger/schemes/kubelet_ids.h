#pragma once

#include <array>
#include <map>
#include <string_view>
#include <vector>

#include "model/fleet.h"

namespace gpumuster::ledger {

/// The devices that the kubelet gave each container, by the node's report, which must outlive it.
class KubeletIds {
 public:
  explicit KubeletIds(const NodeState& state);

  /// Without the numbers of their replicas. Empty if the report does not say.
  [[nodiscard]] std::vector<std::string_view> of(const Pod& pod, std::string_view container,
                                                 std::string_view resource) const;

 private:
  /// By namespace, pod, container and resource.
  std::map<std::array<std::string_view, 4>, std::vector<std::string_view>> ids_;
};

}  // namespace gpumuster::ledger
