#include <algorithm>
#include <array>

#include "audit/checks.h"
#include "base/text.h"
#include "labels/records.h"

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

// Each instance of nfd-master lists its labels in an annotation of its own.
std::vector<std::string> claimedByTwoMasters(const Node& node) {
  std::map<std::string, std::vector<std::string>> claimants;
  for (const auto& [key, list] : node.annotations) {
    if (!key.ends_with("nfd.node.kubernetes.io/feature-labels")) continue;
    for (const auto label : split(list, ",")) claimants[labels::withFeaturePrefix(label)].push_back(key);
  }
  std::vector<std::string> evidence;
  for (const auto& [label, lists] : claimants) {
    if (lists.size() > 1 && lists.front() != lists.back())
      evidence.push_back(fmt::format("{}: claimed in {}", label, join(lists, " and ")));
  }
  return evidence;
}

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

void checkWriters(const Subject& subject, Report& report) {
  constexpr const char* kCure = "stop one of the two writers; it is usually the tool that gpumuster replaces";
  Names ownedFamilies;
  for (const auto& state : subject.fleet.nodes) {
    const Node& node = *state->node;
    std::vector<std::string> evidence = claimedByTwoMasters(node);
    const labels::Owned owned = labels::readOwned(node);
    // The controller puts a label back within milliseconds, unless it has backed off from a fight or has stopped.
    for (const auto& [key, origin] : owned[labels::Field::Label]) {
      ownedFamilies.emplace(cut(origin, "/").first);
      if (!node.labels.contains(key))
        evidence.push_back(key + ": written by gpumuster, removed by another writer, and not put back");
    }
    if (!evidence.empty())
      report.findings.push_back({.code = "label-contested",
                                 .node = node.name,
                                 .summary = "two writers disagree over its labels",
                                 .evidence = evidence,
                                 .action = kCure});
  }
  std::map<std::string_view, std::vector<std::string>> rivals;
  for (const OldWriter& writer : oldWriters(subject.fleet)) {
    if (ownedFamilies.contains(writer.family))
      rivals[writer.family].push_back(objectKey(writer.pod->namespaceName, writer.pod->name) + " runs");
  }
  for (const auto& [family, pods] : rivals) {
    report.findings.push_back(
        {.code = "label-contested",
         .summary = fmt::format("gpumuster owns the {} labels, and their old writer still runs", family),
         .evidence = pods,
         .action = kCure});
  }
}

}  // namespace gpumuster::audit
