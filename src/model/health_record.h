#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/fleet.h"

// What a Node remembers of its health, so that a failure outlives the NodeReport that told of it.
namespace gpumuster {

constexpr std::string_view kHealthRecordAnnotation = "gpumuster.dev/health";

/// One failed card, or with an empty `card` a failure of the machine.
struct Failure {
  std::string code;
  CardId card;
  std::optional<WallTime> since;
  /// The card is no longer on the bus.
  bool isGone = false;
  /// Of a failure that the kernel logged, whose line may be overwritten by the time that a daemon looks for it again:
  /// which message it was, and in which boot.
  std::optional<Incident> logged;
  std::string bootId;

  bool operator==(const Failure&) const = default;
};

struct HealthRecord {
  /// The namespaces of the controllers that answer for the condition and the taint. Another controller may make either
  /// worse, and may not lift it while that one runs.
  std::string conditionWriter;
  std::string taintWriter;
  std::vector<Failure> failures;

  bool operator==(const HealthRecord&) const = default;
};

/// An annotation that cannot be read holds nothing.
HealthRecord readHealthRecord(const Node& node);
/// Empty if it holds nothing.
std::string encodeHealthRecord(const HealthRecord& record);

/// The report's failures, with one for each card that a fault puts out of use.
std::vector<Failure> failuresIn(const NodeReport& report);

/// Empty while a report speaks of the node's health. Otherwise the failures of the report that was deleted, if this
/// process saw it, and else those of the Node's record.
std::vector<Failure> lastKnownFailures(const NodeState& state);

}  // namespace gpumuster
