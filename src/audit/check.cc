#include "audit/check.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace gpumuster::audit {

bool isStarting(const Node& node, WallTime now) {
  return node.created && std::chrono::abs(now - *node.created) < 10min;
}

void Report::conclude(std::string_view only) {
  constexpr std::size_t kMaxLines = 20;
  constexpr std::size_t kMaxLineBytes = 600;
  if (!only.empty()) {
    std::erase_if(findings, [&](const Finding& one) { return one.node != only; });
    std::erase_if(unchecked,
                  [&](const health::OpenCheck& one) { return !one.nodes.empty() && !isAmong(one.nodes, only); });
    for (health::OpenCheck& one : unchecked) one.nodes.clear();
  }
  for (Finding& finding : findings) {
    if (const std::size_t lines = finding.evidence.size(); lines > kMaxLines) {
      finding.evidence.resize(kMaxLines - 1);
      finding.evidence.push_back(fmt::format("and {} more", lines - (kMaxLines - 1)));
    }
    for (std::string& line : finding.evidence) line = printable(line, kMaxLineBytes);
    finding.summary = printable(finding.summary, kMaxLineBytes);
    verdict = std::max(verdict, health::verdictOf(finding.severity));
  }
  std::ranges::stable_sort(findings, [](const Finding& a, const Finding& b) {
    return std::tie(b.severity, a.node) < std::tie(a.severity, b.node);
  });
}

}  // namespace gpumuster::audit
