#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What a node's daemon measures now. It travels only as these metrics.
namespace gpumuster {

constexpr std::string_view kCardProcessesMetric = "gpumuster_card_processes";
constexpr std::string_view kUseRunningMetric = "gpumuster_use_info";
constexpr std::string_view kUseLoadMetric = "gpumuster_use_utilization_percent";
constexpr std::string_view kUseMemoryMetric = "gpumuster_use_memory_bytes";

struct ContainerUse {
  /// Both are empty for the processes that are in no pod.
  std::string podUid;
  std::string containerId;
  /// Of the whole card.
  std::optional<double> utilizationPercent;
  std::optional<std::int64_t> memoryBytes;
};

/// A card whose processes can all be seen.
struct CardUse {
  /// Its UUID or its PCI address.
  std::string gpu;
  std::vector<ContainerUse> users;
};

/// A sum of which one part is not known is not known.
template <class T>
void addUnlessUnknown(std::optional<T>& sum, std::type_identity_t<std::optional<T>> more) {
  sum = sum && more ? std::optional(*sum + *more) : std::nullopt;
}

}  // namespace gpumuster
