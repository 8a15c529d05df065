#include "audit/audit.h"

#include <algorithm>
#include <tuple>

#include "audit/checks.h"
#include "base/text.h"
#include "health/monitor.h"

namespace gpumuster::audit {

bool isInFlux(const Node& node) {
  const auto upgrade = labelValue(node.labels, "nvidia.com/gpu-driver-upgrade-state");
  const bool isUpgrading =
      !upgrade.empty() && upgrade != "upgrade-done" && upgrade != "upgrade-failed" && upgrade != "upgrade-required";
  return isUpgrading || !health::maintenanceOf(node).empty() ||
         labelValue(node.labels, "nvidia.com/mig.config.state") == "pending";
}

void Report::conclude() {
  constexpr std::size_t kMaxLines = 20;
  constexpr std::size_t kMaxLineBytes = 600;
  for (Finding& finding : findings) {
    if (const std::size_t lines = finding.evidence.size(); lines > kMaxLines) {
      finding.evidence.resize(kMaxLines - 1);
      finding.evidence.push_back(fmt::format("and {} more", lines - (kMaxLines - 1)));
    }
    for (std::string& line : finding.evidence) line = printable(line, kMaxLineBytes);
    finding.summary = printable(finding.summary, kMaxLineBytes);
    verdict = std::max(verdict, triage::verdictOf(finding.severity));
  }
  std::ranges::stable_sort(findings, [](const Finding& a, const Finding& b) {
    return std::tie(b.severity, a.node) < std::tie(a.severity, b.node);
  });
}

Report audit(const Subject& subject, std::string_view only) {
  Report report;
  for (const auto* unread : {&subject.opinions.unread, &subject.fleet.witnesses->unread}) {
    for (const Unchecked& one : *unread) triage::addOpenCheck(report.unchecked, one, "");
    if (!unread->empty()) report.verdict = triage::Verdict::Unknown;
  }
  const auto hasCards = [](const auto& node) { return !node->cards.empty(); };
  const auto offersCards = [](const akash::InventoryNode& node) {
    return !node.gpu.allocatable.isZero() || !node.gpu.capacity.isZero();
  };
  if (std::ranges::none_of(subject.ledger.nodes, hasCards) &&
      !(subject.opinions.inventory && std::ranges::any_of(subject.opinions.inventory->nodes, offersCards))) {
    triage::addOpenCheck(report.unchecked, {"gpus", "the sources show no node with a GPU"}, "");
    report.verdict = triage::Verdict::Unknown;
  }
  for (const Unchecked& one : subject.opinions.passedOver) triage::addOpenCheck(report.unchecked, one, "");
  for (const Unchecked& one : subject.fleet.witnesses->notFound) triage::addOpenCheck(report.unchecked, one, "");
  for (const Finding* finding : subject.ledger.findings()) report.findings.push_back(*finding);
  for (const auto check : {checkCounts, checkLabels, checkWriters, checkInventory, checkStorage, checkGauges,
                           checkHolders, checkReports, checkDrivers})
    check(subject, report);
  if (!only.empty()) {
    std::erase_if(report.findings, [&](const Finding& one) { return one.node != only; });
    std::erase_if(report.unchecked,
                  [&](const triage::OpenCheck& one) { return !one.nodes.empty() && !isAmong(one.nodes, only); });
    for (triage::OpenCheck& one : report.unchecked) one.nodes.clear();
  }
  report.conclude();
  return report;
}

}  // namespace gpumuster::audit
