#include "audit/audit.h"

#include <algorithm>

namespace gpumuster::audit {

Report runChecks(const Subject& subject, bool hasOtherGpus) {
  Report report;
  const ExternalHealthIndex& external = *subject.fleet.externalHealth;
  for (const Unchecked& server : external.unread) report.leaveOpen(server);
  const bool hasGpus =
      hasOtherGpus || std::ranges::any_of(subject.ledger.nodes, [](const auto& node) { return !node->cards.empty(); });
  if (!hasGpus) report.leaveOpen({"gpus", "the sources show no node with a GPU"});
  if (!hasGpus || !external.unread.empty()) report.verdict = health::Verdict::Unknown;
  for (const Unchecked& server : external.notFound) report.leaveOpen(server);

  for (const Finding* finding : subject.ledger.findings()) report.findings.push_back(*finding);
  for (const Check& check : allChecks()) check.run(subject, report);
  return report;
}

}  // namespace gpumuster::audit
