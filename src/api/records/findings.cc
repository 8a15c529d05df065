#include "api/records/findings.h"

#include <algorithm>

#include "api/output/text.h"
#include "base/text.h"

namespace gpumuster::api {

Cell verdictCell(health::Verdict verdict) {
  using health::Verdict;
  return {std::string(health::verdictName(verdict)), verdict == Verdict::Ok       ? Tone::Good
                                                     : verdict == Verdict::Failed ? Tone::Bad
                                                                                  : Tone::Doubtful};
}

Choices verdictChoices() {
  return {"Verdict",
          {"ok", "warning", "unknown", "failed"},
          "`unknown` means that there is no fresh evidence, never that all is well."};
}

Record<Finding> findingRecord() {
  return Record<Finding>("Finding", "Something that is wrong, with the evidence and the next step.")
      .field("code", &Finding::code, "It never changes.")
      .field("severity", [](const Finding& it) { return severityName(it.severity); },
             {"Severity", {"info", "warning", "failed"}, "How bad a finding is."})
      .field("node", [](const Finding& it) { return known(it.node); })
      .field("gpu", [](const Finding& it) { return known(it.gpu); })
      .field("namespace", [](const Finding& it) { return known(it.namespaceName); })
      .field("pod", [](const Finding& it) { return known(it.pod); })
      .field("summary", &Finding::summary)
      .field("evidence", &Finding::evidence)
      .field("action", &Finding::action, "The next step, for a person.");
}

std::string findingsText(const Findings& findings, Format format) {
  constexpr std::size_t kMaxShown = 20;
  if (findings.empty()) return "";
  std::string out = heading("Findings", format);
  for (std::size_t index = 0; index < std::min(findings.size(), kMaxShown); ++index) {
    const Finding& one = findings[index];
    out += advice(one.node.empty() ? one.summary : one.node + ": " + one.summary, one.action, format);
  }
  if (findings.size() > kMaxShown)
    out += advice(fmt::format("and {} more", findings.size() - kMaxShown), "-o json has them all", format);
  return out;
}

Record<Finding> healthFindingRecord() {
  const Choices remedies{"Remedy",
                         {"none", "restart-application", "reset", "reboot", "inspect", "replace"},
                         "What fixes the hardware. `inspect` takes a person at the machine."};
  return Record<Finding>("Fault", "A finding about hardware.")
      .include(findingRecord())
      .field(
          "remedy", [](const Finding& it) { return known(it.remedy ? remedyName(*it.remedy) : ""); }, remedies,
          "It is null for the audit's findings, and if the node's daemon is too old to say.")
      .field("pci_address", [](const Finding& it) { return known(it.card.pciAddress); })
      .field("xid", &Finding::xid)
      .field("sxid", &Finding::sxid)
      .field("since", &Finding::since, "When it was first seen or, for an event, when it last happened.")
      .field("pods", &Finding::pods,
             "The pods on the card, as `namespace/name`. For an event, those that held it at the time.")
      .field("possible_pods", &Finding::possiblePods,
             "The pods that may have held it: their cards or their start are not known, or the event has no time.");
}

std::string findingsInFull(const std::vector<Finding>& findings, Format format) {
  std::string out;
  for (const Finding& one : findings) {
    std::vector<std::string> place{one.node, one.card.pciAddress, one.gpu == one.card.pciAddress ? "" : one.gpu};
    if (!one.pod.empty() && !contains(one.summary, objectKey(one.namespaceName, one.pod)))
      place.push_back(objectKey(one.namespaceName, one.pod));
    std::erase(place, "");
    const std::string title =
        fmt::format("{} [{}]{}{}", one.severity == Severity::Failed ? "FAILED" : severityName(one.severity), one.code,
                    place.empty() ? "" : " ", join(place, " "));
    out += heading(format == Format::Markdown ? escapeMarkdown(title) : printable(title), format) +
           listItem(one.summary, format);
    for (const std::string& line : one.evidence) out += listItem(line, format, 1);
    if (one.since && one.xid) out += listItem("at " + secondText(*one.since), format, 1);
    if (!one.pods.empty()) out += listItem("Pods: " + nameSome(one.pods, 10), format);
    if (!one.possiblePods.empty())
      out += listItem("Pods that may be affected: " + nameSome(one.possiblePods, 10), format);
    out += listItem((format == Format::Markdown ? "Next: " : "-> ") + one.action, format);
  }
  return out;
}

Table findingsTable(const std::vector<Finding>& findings) {
  Table table{{"SEVERITY", "CODE", "NODE", "GPU", "SUMMARY", "EVIDENCE", "PODS", "ACTION"}, {}};
  for (const Finding& one : findings)
    table.rows.push_back({std::string(severityName(one.severity)), one.code, one.node, one.gpu, one.summary,
                          join(one.evidence, "; "), join(one.pods, " "), one.action});
  return table;
}

std::string findingsCount(const std::vector<Finding>& findings) {
  std::vector<std::string> counts;
  for (const Severity severity : {Severity::Failed, Severity::Warning, Severity::Info}) {
    if (const auto count = std::ranges::count(findings, severity, &Finding::severity); count > 0)
      counts.push_back(fmt::format("{} {}", count, severityName(severity)));
  }
  return counts.empty() ? "No finding."
                        : fmt::format("{}: {}.", counted(std::ssize(findings), "finding"), join(counts, ", "));
}

Record<health::OpenCheck> openCheckRecord() {
  using health::OpenCheck;
  return Record<OpenCheck>("Unchecked", "Something that could not be checked.")
      .field("check", &OpenCheck::check)
      .field("reason", &OpenCheck::reason)
      .field("nodes", &OpenCheck::nodes, "It is empty if the reason holds for the whole fleet.");
}

std::string openChecksText(const std::vector<health::OpenCheck>& checks, Format format) {
  std::vector<std::pair<std::vector<std::string>, const health::OpenCheck*>> lines;
  for (const health::OpenCheck& one : checks) {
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

std::string findingsAndOpenChecks(const std::vector<Finding>& findings, const std::vector<health::OpenCheck>& checks,
                                  Format format) {
  const std::string open = openChecksText(checks, format);
  return format == Format::Markdown ? open + findingsInFull(findings, format) : findingsInFull(findings, format) + open;
}

std::string verdictLine(health::Verdict verdict, const std::string& detail, Format format) {
  const char* stress = format == Format::Markdown ? "**" : "";
  return fmt::format("{0}Verdict: {1}.{0}{2}{3}", stress, health::verdictName(verdict), detail.empty() ? "" : " ",
                     sentence(detail, format));
}

}  // namespace gpumuster::api
