#include "health/log_faults.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "health/log_digest.h"
#include "health/log_line.h"
#include "health/meaning.h"

namespace gpumuster::health {
namespace {

// After this long, an application's fault is history.
constexpr Duration kApplicationFaultLasts = 1h;

struct Judged {
  const Incident* incident;
  Meaning meaning;
  Severity severity;
  std::vector<const Judged*> fallout;
};

Severity severityOf(const Incident& incident, const Meaning& meaning, WallTime now) {
  if (meaning.fails()) return Severity::Failed;
  const bool isOld = incident.kind == kUndatedXid || now - incident.bursts.back() > kApplicationFaultLasts;
  if (meaning.remedy == Remedy::None || (meaning.blame == Blame::Application && isOld)) return Severity::Info;
  return Severity::Warning;
}

// The digest is in the order of first appearance, so of two equals the earlier has the lower address.
bool explains(const Judged& cause, const Judged& effect) {
  const auto rank = [](const Judged& one) {
    return std::tuple(one.severity, !one.meaning.isFallout, one.meaning.remedy);
  };
  const auto isNear = [&](WallTime burst) {
    return std::chrono::abs(burst - effect.incident->bursts.back()) < kBurstLength;
  };
  return isOfCard(*cause.incident) && cause.incident->device == effect.incident->device &&
         (rank(cause) > rank(effect) || (rank(cause) == rank(effect) && cause.incident < effect.incident)) &&
         std::ranges::any_of(cause.incident->bursts, isNear);
}

std::string titleOf(const Incident& incident, const Meaning& meaning) {
  if (incident.kind == kSxid) return fmt::format("SXID {} on an NVSwitch: {}", incident.code, meaning.text);
  return isXid(incident) ? fmt::format("XID {}: {}", incident.code, meaning.text) : meaning.text;
}

std::string codeOf(const Incident& incident, const Meaning& meaning) {
  if (incident.kind == kSxid) return "sxid";
  if (!isXid(incident)) return incident.kind;
  if (incident.code == kXidCardLost) return "card-lost";
  return incident.code == kXidRecoveryAction ? "recovery-action" : fmt::format("xid-{}", blameName(meaning.blame));
}

std::int64_t recentBursts(const Incident& incident, WallTime now) {
  return std::ranges::count_if(incident.bursts, [&](WallTime burst) { return now - burst <= kRepeatWindow; });
}

// A bug goes wherever its application runs; bad hardware stays where it is.
bool pointsAtHardware(const Incident& incident, const LogDigest& digest, WallTime now) {
  if (incident.kind != kXid || recentBursts(incident, now) < 2) return false;
  if (incident.code == 13) return !incident.unit.empty() && incident.unit != kManyUnits;
  return incident.code == 31 && std::ranges::none_of(digest.incidents, [&](const Incident& other) {
           return other.code == 31 && other.device != incident.device && recentBursts(other, now) > 0;
         });
}

Fault plainFault(const Incident& incident, const Meaning& meaning) {
  Fault fault{.code = codeOf(incident, meaning),
              .summary = titleOf(incident, meaning),
              .evidence = {incident.line},
              .card = cardOf(incident),
              .latched = true};
  if (isXid(incident)) fault.xid = incident.code;
  if (incident.kind == kSxid) fault.sxid = incident.code;
  if (incident.kind != kUndatedXid && isDate(incident.bursts.back())) fault.since = incident.bursts.back();
  return fault;
}

Fault faultOf(const Judged& judged, const LogDigest& digest, WallTime now) {
  const Incident& incident = *judged.incident;
  Fault fault = plainFault(incident, judged.meaning);
  fault.severity = judged.severity;
  Remedy remedy = judged.meaning.remedy;
  std::string process = incident.process;
  for (const Judged* effect : judged.fallout) {
    fault.evidence.push_back("with " + titleOf(*effect->incident, effect->meaning));
    remedy = std::max(remedy, effect->meaning.remedy);
    if (process.empty()) process = effect->incident->process;
  }
  if (!process.empty()) fault.evidence.push_back("in " + std::string(trim(process)));
  const std::int64_t bursts = recentBursts(incident, incident.bursts.back());
  const bool isOften = bursts >= static_cast<std::int64_t>(kMaxBursts);
  if (bursts > 1) fault.evidence.push_back(fmt::format("{}{} bursts within a day", isOften ? "at least " : "", bursts));
  if (incident.returns > 0) fault.evidence.push_back("back after " + counted(incident.returns, "reboot"));

  fault.allCards = remedy == Remedy::ResetAll || incident.kind == kLinkDiscovery;
  if (judged.meaning.fails() && (isOften || incident.returns >= 2)) remedy = std::max(remedy, Remedy::Inspect);
  fault.action = adviceFor(incident.kind == kSxid && remedy == Remedy::Reset ? Remedy::ResetAll : remedy);
  if (incident.kind == kApiMismatch)
    fault.action = "use the host's NVIDIA libraries in containers; after an upgrade, reload the driver";
  if (pointsAtHardware(incident, digest, now)) {
    fault.code = "xid-repeated";
    fault.severity = Severity::Warning;
    fault.summary += fmt::format(", again and only on {}, which may be the hardware",
                                 incident.code == 13 ? incident.unit : "this card");
    fault.action = "run the application on another card; if the fault stays here, run 'dcgmi diag -r 3'";
  } else if (judged.meaning.blame == Blame::Application) {
    fault.summary += judged.severity == Severity::Info ? " (an earlier application fault)" : " (an application fault)";
  }
  return fault;
}

}  // namespace

std::vector<Fault> logFaults(const LogDigest& digest, WallTime now, bool withCleared) {
  std::vector<Fault> faults;
  std::vector<Judged> standing;
  for (const Incident& incident : digest.incidents) {
    const Meaning meaning = meaningOf(incident);
    if (incident.clearedBy.empty()) {
      const bool isPast = !meaning.fails() && now - incident.bursts.back() > kRepeatWindow;
      standing.push_back({&incident, meaning, isPast ? Severity::Info : severityOf(incident, meaning, now)});
    } else if (withCleared && meaning.fails()) {
      Fault& fault = faults.emplace_back(plainFault(incident, meaning));
      fault.code = "cleared";
      fault.severity = Severity::Info;
      fault.summary += fmt::format(" (over, by {})", incident.clearedBy);
      fault.action = "contact the vendor if it returns";
    }
  }
  std::vector<const Judged*> causes;
  for (const Judged& effect : standing) {
    Judged* cause = nullptr;
    for (Judged& other : standing) {
      if (explains(other, effect) && (cause == nullptr || explains(other, *cause))) cause = &other;
    }
    (cause != nullptr ? cause->fallout : causes).push_back(&effect);
  }
  for (const Judged* cause : causes) faults.push_back(faultOf(*cause, digest, now));
  return faults;
}

}  // namespace gpumuster::health
