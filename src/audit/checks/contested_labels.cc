#include <map>

#include "audit/check.h"
#include "audit/old_writers.h"
#include "base/text.h"
#include "labels/records.h"

namespace gpumuster::audit {
namespace {

constexpr FindingCode kLabelContested{
    .name = "label-contested",
    .when = "A label that gpumuster owns is gone, its old writer still runs, or two NFD instances claim it.",
    .action = "stop one of the two writers; it is usually the tool that gpumuster replaces"};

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

void findContestedLabels(const Subject& subject, Report& report) {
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
      report.raise(kLabelContested,
                   {.node = node.name, .summary = "two writers disagree over its labels", .evidence = evidence});
  }
  std::map<std::string_view, std::vector<std::string>> rivals;
  for (const OldWriter& writer : oldWriters(subject.fleet)) {
    if (ownedFamilies.contains(writer.family))
      rivals[writer.family].push_back(objectKey(writer.pod->namespaceName, writer.pod->name) + " runs");
  }
  for (const auto& [family, pods] : rivals) {
    report.raise(kLabelContested,
                 {.summary = fmt::format("gpumuster owns the {} labels, and their old writer still runs", family),
                  .evidence = pods});
  }
}

}  // namespace

Check contestedLabelsCheck() {
  return {.title = "Contested labels", .codes = {kLabelContested}, .onFleet = findContestedLabels};
}

}  // namespace gpumuster::audit
