#include "views/findings.h"

#include <algorithm>

#include "base/text.h"
#include "views/view.h"

namespace gpumuster::views {

Findings findingsIn(const ledger::Ledger& ledger, const Query& query) {
  Findings findings = ledger.findings();
  std::erase_if(findings, [&](const Finding* one) {
    return (!one->node.empty() && !query.takesNode(one->node)) || !query.takesNamespace(one->namespaceName);
  });
  return findings;
}

Findings pointersTo(const std::vector<Finding>& findings) {
  Findings pointers;
  for (const Finding& finding : findings) pointers.push_back(&finding);
  return pointers;
}

Json findingsJson(const Findings& findings) {
  return jsonArray(findings, [](const Finding* one) {
    return Json{{"code", one->code},
                {"severity", severityName(one->severity)},
                {"node", orNull(one->node)},
                {"gpu", orNull(one->gpu)},
                {"namespace", orNull(one->namespaceName)},
                {"pod", orNull(one->pod)},
                {"summary", one->summary},
                {"evidence", one->evidence},
                {"action", one->action}};
  });
}

std::string findingsText(const Findings& findings, Format format) {
  constexpr std::size_t kMaxShown = 20;
  if (findings.empty()) return "";
  std::string out = heading("Findings", format);
  for (std::size_t index = 0; index < std::min(findings.size(), kMaxShown); ++index) {
    const Finding& one = *findings[index];
    out += advice(one.node.empty() ? one.summary : one.node + ": " + one.summary, one.action, format);
  }
  if (findings.size() > kMaxShown)
    out += advice(fmt::format("and {} more", findings.size() - kMaxShown), "-o json has them all", format);
  return out;
}

Json faultsJson(const std::vector<Finding>& findings) {
  Json array = findingsJson(pointersTo(findings));
  for (std::size_t index = 0; index < findings.size(); ++index) {
    const Finding& one = findings[index];
    array[index].update({{"pci_address", orNull(one.pciAddress)},
                         {"xid", orNull(one.xid)},
                         {"sxid", orNull(one.sxid)},
                         {"since", one.since ? Json(formatTimestamp(*one.since)) : Json()},
                         {"pods", one.pods},
                         {"possible_pods", one.possiblePods}});
  }
  return array;
}

std::string findingsInFull(const std::vector<Finding>& findings, Format format) {
  std::string out;
  for (const Finding& one : findings) {
    std::vector<std::string> place{one.node, one.pciAddress, one.gpu == one.pciAddress ? "" : one.gpu};
    std::erase(place, "");
    const std::string title =
        fmt::format("{} [{}]{}{}", one.severity == Severity::Failed ? "FAILED" : severityName(one.severity), one.code,
                    place.empty() ? "" : " ", join(place, " "));
    out += heading(format == Format::Markdown ? escapeMarkdown(title) : printable(title), format) +
           listItem(one.summary, format);
    for (const std::string& line : one.evidence) out += listItem(line, format, 1);
    if (one.since && one.xid) out += listItem("at " + formatTimestamp(*one.since).substr(0, 19) + 'Z', format, 1);
    if (!one.pods.empty()) out += listItem("Pods: " + nameSome(one.pods, 10), format);
    if (!one.possiblePods.empty())
      out += listItem("Pods that may be affected: " + nameSome(one.possiblePods, 10), format);
    out += listItem((format == Format::Markdown ? "Next: " : "-> ") + one.action, format);
  }
  return out;
}

std::string findingsCsv(const std::vector<Finding>& findings) {
  Table table{{"SEVERITY", "CODE", "NODE", "GPU", "SUMMARY", "EVIDENCE", "PODS", "ACTION"}, {}};
  for (const Finding& one : findings)
    table.rows.push_back({std::string(severityName(one.severity)), one.code, one.node, one.gpu, one.summary,
                          join(one.evidence, "; "), join(one.pods, " "), one.action});
  return table.csv();
}

Json openChecksJson(const std::vector<triage::OpenCheck>& checks) {
  return jsonArray(checks, [](const triage::OpenCheck& one) {
    return Json{{"check", one.check}, {"reason", one.reason}, {"nodes", one.nodes}};
  });
}

std::string openChecksText(const std::vector<triage::OpenCheck>& checks, Format format) {
  std::vector<std::pair<std::vector<std::string>, const triage::OpenCheck*>> lines;
  for (const triage::OpenCheck& one : checks) {
    auto same = std::ranges::find_if(
        lines, [&](const auto& line) { return line.second->reason == one.reason && line.second->nodes == one.nodes; });
    (same == lines.end() ? lines.emplace_back(std::vector<std::string>(), &one) : *same).first.push_back(one.check);
  }
  std::string out = checks.empty() ? "" : heading("Not checked", format);
  for (const auto& [names, example] : lines)
    out += listItem(fmt::format("{}{}{}: {}", join(names, ", "), example->nodes.empty() ? "" : " on ",
                                nameSome(example->nodes), example->reason),
                    format);
  return out;
}

std::string findingsAndOpenChecks(const std::vector<Finding>& findings, const std::vector<triage::OpenCheck>& checks,
                                  Format format) {
  const std::string open = openChecksText(checks, format);
  return format == Format::Markdown ? open + findingsInFull(findings, format) : findingsInFull(findings, format) + open;
}

std::string verdictLine(triage::Verdict verdict, const std::string& detail, Format format) {
  const char* stress = format == Format::Markdown ? "**" : "";
  return fmt::format("{0}Verdict: {1}.{0}{2}{3}", stress, triage::verdictName(verdict), detail.empty() ? "" : " ",
                     sentence(detail, format));
}

}  // namespace gpumuster::views
