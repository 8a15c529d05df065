#include "audit/takeover.h"

#include <algorithm>

#include "audit/old_writers.h"
#include "base/text.h"
#include "labels/labeller.h"

namespace gpumuster::audit {
namespace {

using labels::Change;
using labels::Field;

constexpr FindingCode kDaemonSetLosesNodes{
    .name = "takeover-daemonset-loses-nodes",
    .severity = Severity::Failed,
    .when = "A DaemonSet selects on a label that would change or go.",
    .action = "make gpumuster give the same labels, or change the DaemonSet's selector, before the swap"};

constexpr FindingCode kChangesLabels{.name = "takeover-changes-labels",
                                     .when = "Labels that a node has would change or go."};

constexpr FindingCode kOldWriterRuns{
    .name = "takeover-old-writer",
    .when = "The program that gpumuster would replace still runs.",
    .action = "stop it as docs/migration.md or docs/akash.md says, without letting it prune, before gpumuster writes"};

constexpr FindingCode kAddsLabels{
    .name = "takeover-adds-labels", .severity = Severity::Info, .when = "A node would get labels that it lacks."};

constexpr FindingCode kLeavesLabels{.name = "takeover-leaves-labels",
                                    .severity = Severity::Info,
                                    .when = "NFD wrote labels that gpumuster does not compute, and they would stay.",
                                    .action = "release them later with 'gpumuster prune --inherited'"};

bool losesValue(const Change& change, const Node& node) {
  return labels::valueOn(node, change.field, change.key).has_value();
}

void addChanges(const labels::Plan& plan, const Node& node, Report& report) {
  Finding altered = kChangesLabels.finding(
      {.node = node.name,
       .summary = "labels that it has would change or go",
       .action = fmt::format("see 'gpumuster why {}', and give gpumuster the old writers' configuration", node.name)});
  Finding added = kAddsLabels.finding({.node = node.name, .summary = "it would get labels that it lacks"});
  Finding left = kLeavesLabels.finding(
      {.node = node.name, .summary = "NFD wrote labels that gpumuster does not compute; they would stay as they are"});
  for (const Change& change : plan.changes)
    (losesValue(change, node) ? altered : added).evidence.push_back(labels::describe(change, node));
  const auto inherited = labels::inheritedEntries(plan, node);
  left.evidence.assign(inherited[Field::Label].begin(), inherited[Field::Label].end());
  for (Finding* finding : {&altered, &added, &left}) {
    if (!finding->evidence.empty()) report.findings.push_back(std::move(*finding));
  }
}

void addOldWriters(const Fleet& fleet, const labels::Families& families, Report& report) {
  std::map<std::string_view, std::vector<std::string>> running;
  for (const OldWriter& writer : oldWriters(fleet)) {
    if (families.include(writer.family))
      running[writer.family].push_back(objectKey(writer.pod->namespaceName, writer.pod->name));
  }
  for (const auto& [family, pods] : running) {
    report.raise(kOldWriterRuns,
                 {.summary = fmt::format("the old writer of the {} labels still runs", family), .evidence = pods});
  }
}

}  // namespace

std::vector<FindingCode> takeoverCodes() {
  return {kDaemonSetLosesNodes, kChangesLabels, kOldWriterRuns, kAddsLabels, kLeavesLabels};
}

Report auditTakeover(const Fleet& fleet, const labels::Settings& settings, std::string_view only) {
  Report report;
  labels::Labeller labeller;
  std::map<std::string, std::vector<std::string>> losses;
  for (const auto& state : fleet.nodes) {
    const Node& node = *state->node;
    if (!only.empty() && node.name != only) continue;
    if (state->report() == nullptr) {
      report.leaveOpen({"labels", "no NodeReport, so its labels cannot be worked out; run gpumuster-node there first"},
                       node.name);
      report.verdict = health::Verdict::Unknown;
    }
    const labels::Plan plan = labeller.plan(*state, *fleet.labelInputs, settings);
    addChanges(plan, node, report);
    for (const Change& change : plan.changes) {
      if (change.field != Field::Label || !losesValue(change, node)) continue;
      for (const auto& daemonSet : fleet.labelInputs->daemonSets) {
        if (daemonSet->selectedKeys.contains(change.key))
          losses[objectKey(daemonSet->namespaceName, daemonSet->name)].push_back(
              fmt::format("{}: {}", node.name, labels::describe(change, node)));
      }
    }
  }
  for (const auto& [name, evidence] : losses) {
    report.raise(kDaemonSetLosesNodes,
                 {.summary = fmt::format("the DaemonSet {} selects on labels that would change or go", name),
                  .evidence = evidence});
  }
  if (fleet.labelInputs->daemonSets.empty())
    report.leaveOpen({"daemonsets", "none is among the sources; save them too, or grant list on daemonsets"});
  addOldWriters(fleet, settings.families, report);
  report.conclude();
  return report;
}

}  // namespace gpumuster::audit
