#include "api/views/audit.h"

#include <algorithm>

#include "akash/audit.h"
#include "api/records/findings.h"
#include "api/view.h"
#include "base/text.h"

namespace gpumuster::api {
namespace {

struct AuditResult : audit::Report {
  std::string source;
};

AuditResult runAudit(const ViewContext& context) { return {auditOf(context), context.source}; }

Record<AuditResult> auditRecord() {
  return sourcedRecord<AuditResult>("Audit")
      .field(
          "verdict", [](const AuditResult& it) { return health::verdictName(it.verdict); }, verdictChoices())
      .list("findings", &AuditResult::findings, findingRecord())
      .list("unchecked", &AuditResult::unchecked, openCheckRecord());
}

std::string auditText(const AuditResult& report, Format format) {
  if (format == Format::Csv) return findingsCsv(report.findings);
  std::vector<std::string> counts;
  for (const Severity severity : {Severity::Failed, Severity::Warning, Severity::Info}) {
    if (const auto count = std::ranges::count(report.findings, severity, &Finding::severity); count > 0)
      counts.push_back(fmt::format("{} {}", count, severityName(severity)));
  }
  const std::string detail =
      counts.empty() ? "No finding."
                     : fmt::format("{}: {}.", counted(std::ssize(report.findings), "finding"), join(counts, ", "));
  return (format == Format::Markdown ? "# GPU audit\n\n" : "") + verdictLine(report.verdict, detail, format) +
         findingsAndOpenChecks(report.findings, report.unchecked, format) + sourceFooter(report.source, format);
}

}  // namespace

audit::Report auditOf(const ViewContext& context) {
  const auto ledger = context.ledger();
  const sources::ExternalCounts& external = *context.externalCounts;
  audit::Report report =
      akash::runAudit({{*context.fleet, *ledger, context.settings->catalog, context.now, external.gauges},
                       *context.settings,
                       external.inventory ? &*external.inventory : nullptr,
                       std::ranges::count(external.unread, "akash", &Unchecked::check) > 0});
  for (const Unchecked& one : external.unread) report.leaveOpen(one);
  for (const Unchecked& one : external.passedOver) report.leaveOpen(one);
  if (!external.unread.empty()) report.verdict = health::Verdict::Unknown;
  report.conclude(context.query.node);
  return report;
}

Answer auditAnswer(audit::Report report, std::string source) {
  return answerOf(AuditResult{std::move(report), std::move(source)}, auditRecord(), auditText);
}

View auditView() {
  return defineView({.name = "audit",
                     .summary = "Find where the cluster's systems disagree about its GPUs",
                     .description = "Where the hardware, the kubelet, the labels, the schedulers and the metrics "
                                    "disagree about GPUs, and the cure for each.",
                     .example = "gpumuster audit --from examples/fleet",
                     .tool = "audit_gpus",
                     .operationId = "getAudit",
                     .parameters = {nodeParameter()},
                     .isOfHealth = true,
                     .needsCeph = true},
                    runAudit, auditRecord(), auditText);
}

}  // namespace gpumuster::api
