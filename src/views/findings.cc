#include "views/findings.h"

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

}  // namespace gpumuster::views
