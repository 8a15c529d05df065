#include "audit/takeover.h"

#include <algorithm>

#include "audit/checks.h"
#include "base/text.h"
#include "labels/labeller.h"

namespace gpumuster::audit {
namespace {

using labels::Change;
using labels::Field;

bool losesValue(const Change& change, const Node& node) {
  return labels::valueOn(node, change.field, change.key).has_value();
}

void addChanges(const labels::Plan& plan, const Node& node, Report& report) {
  Finding altered{
      .code = "takeover-changes-labels",
      .node = node.name,
      .summary = "labels that it has would change or go",
      .action = fmt::format("see 'gpumuster why {}', and give gpumuster the old writers' configuration", node.name)};
  Finding added{.code = "takeover-adds-labels",
                .severity = Severity::Info,
                .node = node.name,
                .summary = "it would get labels that it lacks",
                .action = "nothing needs doing"};
  Finding left{.code = "takeover-leaves-labels",
               .severity = Severity::Info,
               .node = node.name,
               .summary = "NFD wrote labels that gpumuster does not compute; they would stay as they are",
               .action = "release them later with 'gpumuster prune --inherited'"};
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
    report.findings.push_back(
        {.code = "takeover-old-writer",
         .summary = fmt::format("the old writer of the {} labels still runs", family),
         .evidence = pods,
         .action =
             "stop it as docs/migration.md or docs/akash.md says, without letting it prune, before gpumuster writes"});
  }
}

}  // namespace

Report auditTakeover(const Fleet& fleet, const labels::Settings& settings, std::string_view only) {
  Report report;
  labels::Labeller labeller;
  std::map<std::string, std::vector<std::string>> losses;
  for (const auto& state : fleet.nodes) {
    const Node& node = *state->node;
    if (!only.empty() && node.name != only) continue;
    if (state->report() == nullptr) {
      triage::addOpenCheck(
          report.unchecked,
          {"labels", "no NodeReport, so its labels cannot be worked out; run gpumuster-node there first"}, node.name);
      report.verdict = triage::Verdict::Unknown;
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
    report.findings.push_back(
        {.code = "takeover-daemonset-loses-nodes",
         .severity = Severity::Failed,
         .summary = fmt::format("the DaemonSet {} selects on labels that would change or go", name),
         .evidence = evidence,
         .action = "make gpumuster give the same labels, or change the DaemonSet's selector, before the swap"});
  }
  if (fleet.labelInputs->daemonSets.empty())
    triage::addOpenCheck(report.unchecked,
                         {"daemonsets", "none is among the sources; save them too, or grant list on daemonsets"}, "");
  addOldWriters(fleet, settings.families, report);
  report.conclude();
  return report;
}

}  // namespace gpumuster::audit
