#include "health/checks/kernel_log.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/text.h"
#include "health/check.h"
#include "health/log_digest.h"
#include "health/log_line.h"
#include "health/xid_info.h"

namespace gpumuster::health {
namespace {

constexpr FindingCode kXidRepeated{
    .name = "xid-repeated",
    .when = "XID 13 came in two bursts within a day on one TPC, or XID 31 did on one card alone.",
    .remedy = Remedy::RestartApplication,
    .action = "run the application on another card; if the fault stays here, run 'dcgmi diag -r 3'"};

constexpr FindingCode kCleared{.name = "cleared",
                               .severity = Severity::Info,
                               .when =
                                   "A saved log holds a failure that is over. It is a warning if it has come back "
                                   "before, or nothing shows that the start was the later.",
                               .action = "contact the vendor if it returns",
                               .upTo = Severity::Warning};

// Its severity and remedy are those of the incident's row in health/xid_info.cc.
constexpr FindingCode codeOfRows(std::string_view name, Severity mildest, Severity worst, std::string_view when) {
  return {.name = name, .severity = mildest, .when = when, .upTo = worst, .remedyVaries = true};
}

constexpr auto kIncidentCodes = [] {
  using enum Severity;
  return std::array{
      codeOfRows("card-lost", Failed, Failed, "XID 79, or the driver says that the card has fallen off the bus."),
      codeOfRows(
          "xid-hardware", Info, Failed,
          "An XID that blames the hardware. It fails the card where NVIDIA's catalogue asks for a reset or more."),
      codeOfRows("xid-driver", Info, Failed, "The same for an XID that blames the driver or the firmware."),
      codeOfRows("xid-link", Info, Failed, "The same for an XID that blames an NVLink or a C2C link."),
      codeOfRows("xid-application", Info, Warning,
                 "An XID that blames the application, such as 13, 31 or 43. It is a warning for an hour."),
      codeOfRows("xid-notice", Info, Info, "An XID that asks for nothing."),
      codeOfRows("xid-unknown", Warning, Warning, "An XID that gpumuster does not know."),
      codeOfRows("recovery-action", Info, Failed, "XID 154, in which the driver asks for a recovery."),
      codeOfRows("sxid", Info, Failed,
                 "An NVSwitch has an error. Only those that are fatal to the fabric fail the machine's cards."),
      codeOfRows(kProbeFailed, Warning, Failed,
                 "The driver could not take a card when it was loaded. It is a warning if a saved capture shows that "
                 "the card answers."),
      codeOfRows(kInitFailed, Warning, Failed, "The same for `RmInitAdapter`, or amdgpu's start of a card."),
      codeOfRows(kUvmFatal, Failed, Failed,
                 "nvidia-uvm reports a global fatal error. Every NVIDIA card of the machine has failed."),
      codeOfRows(kDriverError, Warning, Warning,
                 "A GPU's driver logged a line that looks like an error, and that no other rule knows. The finding "
                 "quotes it."),
      codeOfRows(kApiMismatch, Info, Warning, "A program's NVIDIA library differs in version from the kernel module."),
      codeOfRows(kLinkDiscovery, Warning, Failed,
                 "NVLink discovery is stuck, and the cards have not joined their fabric since."),
      codeOfRows(kAmdPageFault, Info, Warning, "amdgpu reports an application's page fault."),
      codeOfRows(kAmdTimeout, Info, Warning, "One of amdgpu's rings timed out."),
      codeOfRows(kAmdReset, Info, Warning, "amdgpu reset the card."),
      codeOfRows(kAmdHardwareError, Info, Warning,
                 "amdgpu logged a hardware error, without saying that it is uncorrectable."),
      codeOfRows(kAmdWornOut, Failed, Failed,
                 "amdgpu says that the card has too many bad pages, and is to be retired."),
      codeOfRows(kAmdResetFailed, Failed, Failed, "amdgpu could not reset the card."),
      codeOfRows(kAmdUncorrectable, Failed, Failed, "amdgpu reports uncorrectable errors."),
  };
}();

// After this long, an application's fault is history.
constexpr Duration kApplicationFaultLasts = 1h;

struct Judged {
  const Incident* incident;
  XidInfo info;
  Severity severity;
  std::vector<const Judged*> fallout;
};

Severity severityOf(const Incident& incident, const XidInfo& info, WallTime now) {
  if (info.fails()) return Severity::Failed;
  const bool isOld = incident.kind == kUndatedXid || now - incident.bursts.back() > kApplicationFaultLasts;
  if (info.action == XidAction::None || (info.blame == Blame::Application && isOld)) return Severity::Info;
  return Severity::Warning;
}

// The digest is in the order of first appearance, so of two equals the earlier has the lower address.
bool explains(const Judged& cause, const Judged& effect) {
  const auto rank = [](const Judged& one) {
    return std::tuple(one.severity, one.incident->kind != kDriverError, !one.info.isFallout, one.info.action,
                      isOfCard(*one.incident));
  };
  const auto isNear = [&](WallTime burst) {
    return std::chrono::abs(burst - effect.incident->bursts.back()) < kBurstLength;
  };
  // Many of a driver's lines name no card.
  const bool isAlike = cause.incident->kind == effect.incident->kind && cause.incident->code == effect.incident->code &&
                       isOfCard(*cause.incident);
  const bool isAnyError = effect.incident->kind == kDriverError &&
                          (cause.severity == Severity::Failed || cause.incident->kind == kDriverError);
  const bool isUnplaced = effect.incident->device.empty() && (isAlike || isAnyError);
  return (isUnplaced || (isOfCard(*cause.incident) && cause.incident->device == effect.incident->device)) &&
         (rank(cause) > rank(effect) || (rank(cause) == rank(effect) && cause.incident < effect.incident)) &&
         std::ranges::any_of(cause.incident->bursts, isNear);
}

std::string titleOf(const Incident& incident, const XidInfo& info) {
  if (incident.kind == kSxid) return fmt::format("SXID {} on an NVSwitch: {}", incident.code, info.text);
  return isXid(incident) ? fmt::format("XID {}: {}", incident.code, info.text) : info.text;
}

std::string codeOf(const Incident& incident, const XidInfo& info) {
  if (incident.kind == kSxid) return "sxid";
  if (!isXid(incident)) return incident.kind == kAmdLost ? "card-lost" : incident.kind;
  if (incident.code == kXidCardLost) return "card-lost";
  return incident.code == kXidRecoveryAction ? "recovery-action" : fmt::format("xid-{}", blameName(info.blame));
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

Finding plainFinding(const Incident& incident, const XidInfo& info) {
  Finding finding{.code = codeOf(incident, info),
                  .summary = titleOf(incident, info),
                  .evidence = {incident.line},
                  .card = cardOf(incident),
                  .latched = true};
  if (isXid(incident)) finding.xid = incident.code;
  if (incident.kind == kSxid) finding.sxid = incident.code;
  if (incident.kind != kUndatedXid && isDate(incident.bursts.back())) finding.since = incident.bursts.back();
  return finding;
}

Finding findingOf(const Judged& judged, const LogDigest& digest, WallTime now) {
  const Incident& incident = *judged.incident;
  Finding finding = plainFinding(incident, judged.info);
  finding.severity = judged.severity;
  XidAction action = judged.info.action;
  std::string process = incident.process;
  std::vector<std::string> quoted;
  for (const Judged* effect : judged.fallout) {
    const bool isUnknownLine = effect->incident->kind == kDriverError;
    (isUnknownLine ? quoted : finding.evidence)
        .push_back(isUnknownLine ? effect->incident->line : "with " + titleOf(*effect->incident, effect->info));
    if (!isUnknownLine) action = std::max(action, effect->info.action);
    if (process.empty()) process = effect->incident->process;
  }
  if (!process.empty()) finding.evidence.push_back("in " + std::string(trim(process)));
  const std::int64_t bursts = recentBursts(incident, incident.bursts.back());
  const bool isOften = bursts >= static_cast<std::int64_t>(kMaxBursts);
  if (bursts > 1)
    finding.evidence.push_back(fmt::format("{}{} bursts within a day", isOften ? "at least " : "", bursts));
  if (incident.returns > 0) finding.evidence.push_back("back after " + counted(incident.returns, "reboot"));
  std::ranges::move(quoted, std::back_inserter(finding.evidence));

  finding.allCards = action == XidAction::ResetAll || incident.kind == kLinkDiscovery || incident.kind == kUvmFatal;
  if (judged.info.fails() && (isOften || incident.returns >= 2)) action = std::max(action, XidAction::Inspect);
  finding.remedy = remedyOf(action);
  finding.action = adviceFor(incident.kind == kSxid && action == XidAction::Reset ? XidAction::ResetAll : action);
  if (incident.kind == kApiMismatch)
    finding.action = "use the host's NVIDIA libraries in containers; after an upgrade, reload the driver";
  if (incident.kind == kProbeFailed)
    finding.action =
        "mend what the driver's lines name, such as the BIOS's Above 4G Decoding or the driver's version; else reseat "
        "the card";
  if (incident.kind == kDriverError)
    finding.action = "look the line up in the driver's documentation; if the card misbehaves, send it to the vendor";
  if (pointsAtHardware(incident, digest, now)) {
    finding.action.clear();
    finding = kXidRepeated.finding(std::move(finding));
    finding.summary += fmt::format(", again and only on {}, which may be the hardware",
                                   incident.code == 13 ? incident.unit : "this card");
  } else if (judged.info.blame == Blame::Application) {
    finding.summary +=
        judged.severity == Severity::Info ? " (an earlier application fault)" : " (an application fault)";
  }
  return finding;
}

// One finding for each device and cause. With `withCleared`, failures that are over are mentioned.
std::vector<Finding> logFindings(const LogDigest& digest, WallTime now, bool withCleared) {
  std::vector<Finding> findings;
  std::vector<Judged> standing;
  for (const Incident& incident : digest.incidents) {
    const XidInfo info = infoOf(incident);
    if (incident.clearedBy.empty()) {
      // Time tells nothing of what is not understood.
      const bool isPast = !info.fails() && info.blame != Blame::Unknown && now - incident.bursts.back() > kRepeatWindow;
      standing.push_back({&incident, info, isPast ? Severity::Info : severityOf(incident, info, now)});
    } else if (withCleared && info.fails()) {
      Finding& finding = findings.emplace_back(kCleared.finding(plainFinding(incident, info)));
      const bool isSure = incident.clearedBy != kByUndatedStart;
      finding.summary += isSure ? fmt::format(" (over, by {})", incident.clearedBy)
                                : " (probably over: a start follows it, but the log has no dates)";
      if (incident.returns > 0 || !isSure) finding.severity = Severity::Warning;
      if (incident.returns > 0) finding.evidence.push_back("back after " + counted(incident.returns, "reboot"));
      if (incident.returns > 0) finding.action = "have the card inspected, since a reboot has not cured it before";
      if (!isSure) finding.action = "if the log's parts may be out of order, save it with 'dmesg --time-format iso'";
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
  for (const Judged* cause : causes) findings.push_back(findingOf(*cause, digest, now));
  return findings;
}

void checkKernelLog(const MachineUnderTest& machine) {
  const HealthSample& sample = machine.sample;
  if (sample.log)
    std::ranges::move(logFindings(*sample.log, sample.asOf.value_or(machine.now), sample.asOf.has_value()),
                      std::back_inserter(machine.findings));
}

std::string whyKernelLogIsMissing(std::span<const HealthSample> samples) {
  const auto isLog = [](const HealthSample& one) { return one.log && one.cards.empty(); };
  const auto hasXidGauge = [](const HealthSample& one) {
    return std::ranges::any_of(one.cards, [](const CardSample& card) { return card.readings[Gauge::Xid].has_value(); });
  };
  if (std::ranges::any_of(samples, isLog)) return "";
  return std::ranges::any_of(samples, hasXidGauge) ? "not collected; the exporter shows only each card's last XID"
                                                   : "not collected, so no XID is seen";
}

std::string whyEarlyLogIsMissing(std::span<const HealthSample> samples) {
  const auto hasGap = [](const HealthSample& one) { return one.log && one.log->hasGap; };
  return std::ranges::any_of(samples, hasGap) ? "its older records have been overwritten" : "";
}

}  // namespace

std::vector<Finding> failuresEndedBy(const LogDigest& digest, std::string_view clearedBy) {
  LogDigest then;
  for (Incident incident : digest.incidents) {
    if (std::exchange(incident.clearedBy, "") == clearedBy && infoOf(incident).fails())
      then.incidents.push_back(std::move(incident));
  }
  return logFindings(then, {}, false);
}

Finding findingOfXid(std::int64_t xid, const CardId& card, WallTime at) {
  const Incident incident{.kind = std::string(kXid), .code = xid, .device = card, .bursts = {at}};
  return logFindings({.incidents = {incident}}, at, false).front();
}

Check kernelLogCheck() {
  Check check{.title = "The kernel log",
              .codes = {kIncidentCodes.begin(), kIncidentCodes.end()},
              .inputs = {{.name = "early-kernel-log",
                          .description = "the log from the boot on",
                          .whyMissing = whyEarlyLogIsMissing},
                         {.name = "kernel-log", .description = "the kernel log", .whyMissing = whyKernelLogIsMissing}},
              .onMachine = checkKernelLog};
  check.codes.insert(check.codes.end(), {kXidRepeated, kCleared});
  return check;
}

}  // namespace gpumuster::health
