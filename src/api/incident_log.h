#pragma once

#include <string>
#include <vector>

#include "api/output/record.h"
#include "api/view_context.h"

namespace gpumuster::api {

/// CardIncident::endedBy of one that only Prometheus tells of.
constexpr const char* kEndUnknown = "not known";

struct IncidentRow : CardIncident {
  std::string uuid;
  std::string product;
  CardIdentity identity;

  [[nodiscard]] CardId card() const { return {uuid, pciAddress}; }
  /// "at TIME", or "by TIME" for one whose evidence has no time.
  [[nodiscard]] std::string when() const { return (seen ? "at " : "by ") + secondText(began); }
  [[nodiscard]] bool isOfCard(std::string_view typed) const { return goesBy(card(), identity, typed); }
};

/// All the incidents that can be known of.
struct IncidentLog {
  Source source;
  /// Newest first.
  std::vector<IncidentRow> rows;
  /// From when on none is missing; null if only those that stand now are known.
  std::optional<WallTime> completeSince;
  /// Something was not read, or has been forgotten.
  bool hasGaps = false;
  /// The machines and cards that only Prometheus or a saved log knows.
  std::vector<std::pair<std::string, CardId>> exported;
};

/// The stored ones, and those that the nodes show and that are not stored yet. Where no controller records them, it
/// asks Prometheus too, for the time from `since` or else for a week.
Result<IncidentLog> readIncidents(const ViewContext& context, std::optional<WallTime> since,
                                  const std::stop_token& stop);

Choices stepChoices();
Record<IncidentRow> incidentRecord();
/// "cordon, evict, reset (failed), drain".
std::string stepsText(const std::vector<RepairStep>& steps);

}  // namespace gpumuster::api
