#include "views/audit.h"

#include <algorithm>

#include "base/text.h"
#include "views/findings.h"
#include "views/view.h"

namespace gpumuster::views {

audit::Report auditOf(const Picture& picture) {
  const auto ledger = picture.ledger();
  return audit::audit({*picture.fleet, *ledger, *picture.settings, *picture.opinions, picture.now}, picture.query.node);
}

std::string renderAudit(const Picture& picture, Format format) {
  return renderAuditReport(auditOf(picture), picture.source, format);
}

std::string renderAuditReport(const audit::Report& report, const std::string& source, Format format) {
  if (isDocument(format)) {
    return renderDocument({{"source", source},
                           {"verdict", triage::verdictName(report.verdict)},
                           {"findings", findingsJson(pointersTo(report.findings))},
                           {"unchecked", openChecksJson(report.unchecked)}},
                          format);
  }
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
         findingsAndOpenChecks(report.findings, report.unchecked, format) + sourceFooter(source, format);
}

}  // namespace gpumuster::views
