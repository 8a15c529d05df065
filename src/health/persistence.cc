#include "health/persistence.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "health/diagnosis.h"

namespace gpumuster::health {
namespace {

constexpr std::size_t kLooksToEnd = 3;
constexpr std::array kFickle{"power-brake", "thermal-slowdown",   "hardware-slowdown",
                             "temperature", "memory-temperature", "power",
                             "pcie-speed",  "pcie-width",         "clock-reason-unknown"};

struct Escalation {
  std::string_view code;
  Duration after;
  Severity to;
};

constexpr auto kEscalations = std::to_array<Escalation>({
    {"hardware-slowdown", 6min, Severity::Failed},
    {"infiniband-down", 4min, Severity::Failed},
    {"fabric-not-ready", 10min, Severity::Failed},
    {"fabric-manager-down", 10min, Severity::Failed},
    {"driver-not-loaded", 15min, Severity::Warning},
});

void continueFrom(const Fault& before, Fault& fault, WallTime now) {
  fault.since = before.since.value_or(now);
  const auto* rule = std::ranges::find(kEscalations, fault.code, &Escalation::code);
  if (rule != kEscalations.end() && now - *fault.since >= rule->after)
    fault.severity = std::max(fault.severity, rule->to);
  // Which ports or how many cards are concerned is no mere reading.
  const bool isOfReadings =
      !fault.card.empty() || fault.code == "infiniband-errors" || fault.code == "infiniband-flapping";
  if (isOfReadings && !before.latched && fault.severity == before.severity && fault.summary == before.summary)
    fault.evidence = before.evidence;
}

}  // namespace

void Persistence::settle(std::vector<Fault>& faults, const std::vector<Fault>& earlier,
                         FunctionRef<bool(const Fault&)> isUnseen, WallTime look, WallTime now) {
  for (Fault& fault : faults) {
    if (!fault.latched) fault.since = now;
  }
  decltype(absences_) absences;
  for (const Fault& before : earlier) {
    const auto same = std::ranges::find_if(faults, [&](const Fault& one) { return isSameCause(one, before); });
    if (same != faults.end() && !same->latched) continueFrom(before, *same, now);
    if (same != faults.end() && (same->severity >= before.severity || !isAmong(kFickle, before.code))) continue;
    bool stays = isUnseen(before);
    if (!stays && isAmong(kFickle, before.code)) {
      auto& looks = absences[{before.code, before.card}] = absences_[{before.code, before.card}];
      if (looks.empty() || looks.back() != look) looks.push_back(look);
      stays = looks.size() < kLooksToEnd;
    }
    if (stays) same == faults.end() ? faults.push_back(before) : void(*same = before);
  }
  absences_ = std::move(absences);
  tidy(faults);
}

}  // namespace gpumuster::health
