#include "health/debouncer.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "health/check.h"
#include "health/diagnosis.h"

namespace gpumuster::health {
namespace {

// A code that a later version's daemon stored has no timing.
const FindingCode& timingOf(const Finding& finding) {
  static constexpr FindingCode kUnknown{};
  const std::vector<const FindingCode*> codes = codesNamed(finding.code);
  return codes.empty() ? kUnknown : *codes.front();
}

void continueFrom(const Finding& before, Finding& finding, WallTime now) {
  const FindingCode& code = timingOf(finding);
  finding.since = before.since.value_or(now);
  if (code.escalation && now - *finding.since >= code.escalation->after)
    finding.severity = std::max(finding.severity, code.escalation->to);
  // Which ports or how many cards are concerned is no mere reading.
  const bool isOfReadings = !finding.card.empty() || code.keepsFirstEvidence;
  if (isOfReadings && !before.latched && finding.severity == before.severity && finding.summary == before.summary)
    finding.evidence = before.evidence;
}

}  // namespace

void FindingDebouncer::settle(std::vector<Finding>& findings, const std::vector<Finding>& earlier,
                              FunctionRef<bool(const Finding&)> isUnseen, WallTime localSample, WallTime now) {
  for (Finding& finding : findings) {
    if (!finding.latched) finding.since = now;
  }
  decltype(absences_) absences;
  for (const Finding& before : earlier) {
    const auto same = std::ranges::find_if(findings, [&](const Finding& one) { return isSameCause(one, before); });
    if (same != findings.end() && !same->latched) continueFrom(before, *same, now);
    const std::size_t samplesToClear = timingOf(before).samplesToClear;
    if (same != findings.end() && (same->severity >= before.severity || samplesToClear == 1)) continue;
    bool stays = isUnseen(before);
    if (!stays && samplesToClear > 1) {
      auto& sampleTimes = absences[{before.code, before.card}] = absences_[{before.code, before.card}];
      if (sampleTimes.empty() || sampleTimes.back() != localSample) sampleTimes.push_back(localSample);
      stays = sampleTimes.size() < samplesToClear;
    }
    if (stays) same == findings.end() ? findings.push_back(before) : void(*same = before);
  }
  absences_ = std::move(absences);
  tidy(findings);
}

}  // namespace gpumuster::health
