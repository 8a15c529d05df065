#include "health/diagnosis.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/text.h"
#include "health/card_rules.h"
#include "health/log_faults.h"
#include "health/meaning.h"
#include "health/port_rules.h"
#include "model/report.h"

namespace gpumuster::health {
namespace {

constexpr std::size_t kMaxFaults = 256;
constexpr std::size_t kMaxEvidenceLines = 10;

struct Check {
  const char* name;
  /// Either is enough.
  Gauge gauge;
  Gauge otherGauge;
  bool isNvidiaOnly = false;
  /// What a rate is worked out from.
  std::optional<Gauge> counter;
};

constexpr auto kChecks = std::to_array<Check>({
    {"temperature", Gauge::Temperature, Gauge::TemperatureMargin},
    {"clock-reasons", Gauge::ClockReasons, Gauge::ClockReasons, true},
    {"power", Gauge::PowerLimit, Gauge::PowerLimit},
    {"ecc", Gauge::EccUncorrected, Gauge::EccUncorrected},
    {"memory-repair", Gauge::RemapPending, Gauge::PagesPending, true},
    {"pcie-link", Gauge::PcieMaxWidth, Gauge::PcieMaxWidth},
    {"pcie-replays", Gauge::PcieReplayRate, Gauge::PcieReplayRate, false, Gauge::PcieReplays},
    {"nvlink", Gauge::LinksUp, Gauge::LinksUp, true},
    {"nvlink-errors", Gauge::LinkErrorRate, Gauge::LinkCrcRate, true, Gauge::LinkRecoveries},
    {"fabric", Gauge::FabricState, Gauge::FabricState, true},
});

bool wasAsked(const Readings& readings, Gauge gauge) { return readings[gauge] || readings.isInapplicable(gauge); }

void addUnchecked(std::span<const Testimony> testimonies, Diagnosis& diagnosis) {
  const std::vector<CardSample> cards = mergeSamples(testimonies);
  const auto any = [&](const auto& holds) { return std::ranges::any_of(testimonies, holds); };
  for (const Testimony& one : testimonies) {
    if (!one.problem.empty())
      diagnosis.unchecked.push_back({one.witness == "NVML" ? "nvml" : one.witness, one.problem});
    if (one.log && one.log->hasGap)
      diagnosis.unchecked.push_back({"early-kernel-log", "its older records have been overwritten"});
  }
  if (!any([](const Testimony& one) { return one.log && one.cards.empty(); })) {
    const bool hasGauge =
        std::ranges::any_of(cards, [](const CardSample& one) { return one.readings[Gauge::Xid].has_value(); });
    diagnosis.unchecked.push_back({"kernel-log", hasGauge
                                                     ? "not collected; the exporter shows only each card's last XID"
                                                     : "not collected, so no XID is seen"});
  }
  if (!any([](const Testimony& one) { return one.ports.has_value(); }))
    diagnosis.unchecked.push_back({"infiniband", "not collected"});
  for (const Check& check : kChecks) {
    const auto lacking = std::ranges::find_if(cards, [&](const CardSample& card) {
      return (!check.isNvidiaOnly || card.vendor == "nvidia") && !wasAsked(card.readings, check.gauge) &&
             !wasAsked(card.readings, check.otherGauge) &&
             !(check.counter && card.readings.isInapplicable(*check.counter));
    });
    if (lacking == cards.end() && !cards.empty()) continue;
    const bool hasCounter = !cards.empty() && check.counter && lacking->readings[*check.counter];
    diagnosis.unchecked.push_back({check.name, hasCounter ? "one reading gives no rate" : "not collected"});
  }
  for (Unchecked& one : diagnosis.unchecked)
    one = {printable(one.check, kMaxReportText), printable(one.reason, kMaxReportText)};
}

std::optional<Fault> driverFault(const Testimony& testimony) {
  Fault fault{.severity = Severity::Failed, .evidence = {testimony.problem}, .allCards = true};
  const auto as = [&](const char* code, const char* summary, const char* action) {
    std::tie(fault.code, fault.summary, fault.action) = std::tie(code, summary, action);
    return fault;
  };
  if (testimony.driver == DriverTrouble::Hung)
    return as("driver-hung", "NVIDIA's driver does not answer",
              "look for XID 119 in the kernel log, and drain and reboot the node; if it is only slow to start, turn on "
              "persistence mode or raise --nvml-timeout");
  if (testimony.driver == DriverTrouble::Mismatched)
    return as("driver-mismatch", "NVIDIA's library and kernel module differ in version",
              "reload the driver, or reboot, to finish its upgrade");
  if (testimony.driver != DriverTrouble::NotLoaded) return std::nullopt;
  fault.severity = Severity::Info;
  fault.allCards = false;
  return as("driver-not-loaded", "NVIDIA's kernel module is not loaded", "load it, or wait for the GPU operator to");
}

void addFaults(const Testimony& testimony, const Limits& limits, WallTime now, std::vector<Fault>& faults) {
  const auto append = [&](std::vector<Fault> more) { std::ranges::move(more, std::back_inserter(faults)); };
  for (const CardSample& sample : testimony.cards) append(cardFaults(sample, testimony.cards, limits));
  if (testimony.log) append(logFaults(*testimony.log, testimony.asOf.value_or(now), testimony.asOf.has_value()));
  if (testimony.ports) append(portFaults(*testimony.ports, limits));
  if (const auto fault = driverFault(testimony)) faults.push_back(*fault);
}

}  // namespace

bool isEvidence(const CardSample& sample) {
  constexpr std::array kTelling{Gauge::Temperature, Gauge::ClockReasons, Gauge::EccUncorrected,
                                Gauge::RemapFailed, Gauge::Xid,          Gauge::Healthy};
  return sample.error.empty() &&
         sample.readings[Gauge::DriverError].value_or(kErrorCorruptInforom) == kErrorCorruptInforom &&
         std::ranges::any_of(kTelling, [&](Gauge gauge) { return wasAsked(sample.readings, gauge); });
}

bool couldRefute(std::span<const CardSample> samples, const Fault& fault) {
  using Source = std::pair<std::string_view, Gauge>;
  constexpr auto kSources = std::to_array<Source>({{"ecc-uncorrected", Gauge::EccUncorrected},
                                                   {"row-remap-pending", Gauge::RemapPending},
                                                   {"row-remap-failed", Gauge::RemapFailed},
                                                   {"page-retirement-pending", Gauge::PagesPending},
                                                   {"repair-pending", Gauge::RepairPending},
                                                   {"recovery-action", Gauge::RecoveryAction}});
  const auto* source = std::ranges::find(kSources, fault.code, &Source::first);
  return std::ranges::any_of(samples, [&](const CardSample& one) {
    return one.id.matches(fault.card) && isEvidence(one) &&
           (source == kSources.end() || wasAsked(one.readings, source->second));
  });
}

std::vector<CardSample> mergeSamples(std::span<const Testimony> testimonies) {
  std::vector<CardSample> merged;
  for (const Testimony& testimony : testimonies) {
    for (const CardSample& sample : testimony.cards) {
      const auto same = std::ranges::find_if(merged, [&](const CardSample& one) { return one.id.matches(sample.id); });
      if (same == merged.end()) {
        merged.push_back(sample);
        continue;
      }
      same->id.complete(sample.id);
      if (same->product.empty()) same->product = sample.product;
      if (same->pods.empty()) same->pods = sample.pods;
      for (std::size_t index = 0; index < kGauges; ++index) {
        const auto gauge = static_cast<Gauge>(index);
        if (!same->readings[gauge]) same->readings.set(gauge, sample.readings[gauge]);
        if (sample.readings.isInapplicable(gauge)) same->readings.markInapplicable(gauge);
      }
    }
  }
  return merged;
}

bool isSameCause(const Fault& a, const Fault& b) {
  return a.code == b.code && a.sxid == b.sxid && (a.xid == b.xid || !a.xid || !b.xid) &&
         (a.card == b.card || a.card.matches(b.card));
}

void tidy(std::vector<Fault>& faults) {
  // Of two witnesses to one cause, the log's has the more to say.
  std::ranges::stable_sort(faults, std::greater(),
                           [](const Fault& one) { return std::tie(one.severity, one.latched); });
  std::vector<Fault> kept;
  for (Fault& fault : faults) {
    const auto same = std::ranges::find_if(kept, [&](const Fault& one) {
      return isSameCause(one, fault) ||
             (fault.code == "card-missing" && one.code == "card-lost" && one.card.matches(fault.card));
    });
    if (same == kept.end()) {
      if (kept.size() < kMaxFaults) kept.push_back(std::move(fault));
      continue;
    }
    same->card.complete(fault.card);
    for (std::string& line : fault.evidence) {
      if (!isAmong(same->evidence, line)) same->evidence.push_back(std::move(line));
    }
  }
  for (Fault& fault : kept) {
    fault.evidence.resize(std::min(fault.evidence.size(), kMaxEvidenceLines));
    for (std::string& line : fault.evidence) line = printable(line, kMaxReportText);
    fault.summary = printable(fault.summary, kMaxReportText);
  }
  std::ranges::stable_sort(kept, [](const Fault& a, const Fault& b) {
    return std::tie(b.severity, a.card.pciAddress, a.card.uuid, a.code) <
           std::tie(a.severity, b.card.pciAddress, b.card.uuid, b.code);
  });
  faults = std::move(kept);
}

Fault missingCard(const CardId& card, std::string evidence) {
  return {"card-missing",
          Severity::Failed,
          card.empty() ? "a card is missing" : "the card is missing",
          "read the node's kernel log, then power-cycle it and reseat the card; if it was removed on purpose, restart "
          "the device plugin and acknowledge it",
          {std::move(evidence)},
          card};
}

Fault rememberedFault(const Failure& failure) {
  return {.code = failure.code,
          .severity = Severity::Failed,
          .summary = "it had failed when the NodeReport was lost",
          .action =
              "check that the NodeReport CRD is installed and gpumuster-node runs there; if the card was repaired, "
              "acknowledge it",
          .evidence = {"the last report had " + failure.code},
          .card = failure.card,
          .since = failure.since};
}

Diagnosis diagnose(std::span<const Testimony> testimonies, std::vector<CardId> known, const Limits& limits,
                   WallTime now) {
  Diagnosis diagnosis;
  std::vector<CardId> seen;
  std::vector<CardId> answering;
  std::vector<CardId> silent;
  for (const Testimony& testimony : testimonies) {
    addFaults(testimony, limits, now, diagnosis.faults);
    for (const CardSample& sample : testimony.cards) {
      addCard(known, sample.id);
      if (!sample.error.empty()) silent.push_back(sample.id);
      if (isEvidence(sample)) answering.push_back(sample.id);
    }
    if (testimony.log) seen.insert(seen.end(), testimony.log->cards.begin(), testimony.log->cards.end());
  }
  for (const CardId& card : seen) addCard(known, card);
  const auto identified = [&](CardId card) {
    if (const CardId* full = findCard(known, card)) card.complete(*full);
    return card;
  };
  // A quiet log does not vouch for a card that its driver cannot read.
  std::erase_if(seen, [&](const CardId& card) { return findCard(silent, identified(card)) != nullptr; });
  seen.insert(seen.end(), answering.begin(), answering.end());
  for (const CardId& card : seen) addCard(diagnosis.examined, identified(card));
  std::ranges::sort(diagnosis.examined);

  for (Fault& fault : diagnosis.faults) fault.card = identified(fault.card);
  // The driver tries again whenever the card is opened.
  std::erase_if(diagnosis.faults,
                [&](const Fault& one) { return one.code == kInitFailed && findCard(answering, one.card) != nullptr; });
  tidy(diagnosis.faults);
  addUnchecked(testimonies, diagnosis);
  return diagnosis;
}

}  // namespace gpumuster::health
