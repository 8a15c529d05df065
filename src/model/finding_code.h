#pragma once

#include <optional>
#include <string_view>

#include "model/finding.h"
#include "model/readings.h"

namespace gpumuster {

/// All that is fixed about one sort of finding. docs/findings.md is generated from these.
struct FindingCode {
  /// It never changes once it is released. Several checks may report one name, and must then agree on its timing.
  std::string_view name;
  /// The mildest that it has.
  Severity severity = Severity::Warning;
  /// For the manual: whole sentences that say when it is reported.
  std::string_view when;
  Remedy remedy = Remedy::None;
  /// The next step for a person. Empty for the remedy's own advice, or where each finding has its own.
  std::string_view action;
  /// The worst severity that the check may give it, if that is not `severity`.
  std::optional<Severity> upTo;
  /// The check chooses a remedy for each finding.
  bool remedyVaries = false;

  /// The rest applies in the node's daemon. It ends only once this many samples in a row have lacked it.
  std::size_t samplesToClear = 1;
  /// It becomes worse if it lasts, as in `.escalation = {{10min, Severity::Failed}}`. That needs no `upTo`.
  struct Escalation {
    Duration after;
    Severity to;
  };
  std::optional<Escalation> escalation;
  /// It stays until this reading is had again. Without one, any sample of the card that lacks it ends it.
  std::optional<Gauge> clearedBy;
  /// Its evidence quotes counters, so the first is kept, as it is for every finding about one card.
  bool keepsFirstEvidence = false;

  /// `details` with the code and severity, and with the remedy and action unless it has its own.
  [[nodiscard]] Finding finding(Finding details) const;
  [[nodiscard]] Finding finding(Severity actual, Finding details) const;
};

}  // namespace gpumuster
