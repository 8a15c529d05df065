#include "audit/old_writers.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gpumuster::audit {
namespace {

constexpr auto kOldWriterNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"nfd-master", "nfd"},
    {"node-feature-discovery-master", "nfd"},
    {"gpu-feature-discovery", "gfd"},
    {"operator-inventory", "akash"},
    {"node-labeller", "amd"},
    {"amdgpu-labeller", "amd"},
});

}  // namespace

std::vector<OldWriter> oldWriters(const Fleet& fleet) {
  std::vector<OldWriter> found;
  for (const auto& state : fleet.nodes) {
    for (const auto& pod : state->pods) {
      const auto* known =
          std::ranges::find_if(kOldWriterNames, [&](const auto& one) { return contains(pod->name, one.first); });
      if (known != kOldWriterNames.end() && !contains(pod->name, "hardware-discovery"))
        found.push_back({pod.get(), known->second});
    }
  }
  return found;
}

}  // namespace gpumuster::audit
