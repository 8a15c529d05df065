#include "ledger/schemes/kubelet_ids.h"

#include <algorithm>

#include "base/text.h"

namespace gpumuster::ledger {
namespace {

// NVIDIA's plugin has "UUID::replica". GKE's names the device file, as in "nvidia0", "nvidia0/vgpu3" and "nvidia0/gi1".
std::string_view cardOfId(std::string_view id, const NodeReport& report) {
  const auto number = id.starts_with("nvidia") ? parseInteger(cut(cut(id, "nvidia").second, "/").first) : std::nullopt;
  if (!number || !report.nvml) return cut(id, "::").first;
  const std::vector<NvmlDevice>& cards = report.nvml->devices;
  if (const auto found = std::ranges::find(cards, number, &NvmlDevice::minor); found != cards.end()) return found->uuid;
  // In Google's machines the driver probes the cards in the order of the bus, in which NVML lists them.
  const bool isNumbered = std::ranges::any_of(cards, [](const NvmlDevice& one) { return one.minor.has_value(); });
  return isNumbered || *number < 0 || *number >= std::ssize(cards)
             ? id
             : cards[static_cast<std::size_t>(*number)].uuid.str();
}

}  // namespace

KubeletIds::KubeletIds(const NodeState& state) {
  const NodeReport* report = state.report();
  if (report == nullptr || !report->kubelet) return;
  for (const auto& one : report->kubelet->assignments) {
    auto& ids = ids_[{one.namespaceName, one.pod, one.container, one.resource}];
    for (const auto& id : one.ids) ids.push_back(cardOfId(id, *report));
  }
}

std::vector<std::string_view> KubeletIds::of(const Pod& pod, std::string_view container,
                                             std::string_view resource) const {
  const auto found = ids_.find({pod.namespaceName, pod.name, container, resource});
  return found == ids_.end() ? std::vector<std::string_view>() : found->second;
}

}  // namespace gpumuster::ledger
