#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/symbol.h"
#include "base/time.h"

namespace gpumuster {

/// A source may know a card by either, or both.
struct CardId {
  Symbol uuid;
  Symbol pciAddress;

  [[nodiscard]] bool empty() const { return uuid.empty() && pciAddress.empty(); }
  [[nodiscard]] const std::string& name() const { return uuid.empty() ? pciAddress : uuid; }
  /// They have something in common, and contradict each other in nothing.
  [[nodiscard]] bool matches(const CardId& other) const;
  /// They are different cards at one address, and so of different machines, or of different times.
  [[nodiscard]] bool displaces(const CardId& other) const {
    return !pciAddress.empty() && pciAddress == other.pciAddress && !uuid.empty() && !other.uuid.empty() &&
           uuid != other.uuid;
  }
  /// Whether a person who typed that means this card: its PCI address in any spelling, or its UUID, whole or short.
  [[nodiscard]] bool goesBy(std::string_view typed) const;
  /// Takes from `other` what it lacks.
  void complete(const CardId& other);
  auto operator<=>(const CardId&) const = default;
};

/// "GPU-1a2b3c4d". Like a short commit hash, the first group is enough to tell cards apart by eye.
std::string shortUuid(const std::string& uuid);
/// In either case, with or without "GPU-" or "MIG-", and of any length from the first group on.
bool isUuidOrItsStart(std::string_view typed, std::string_view uuid);

enum class Severity : std::uint8_t { Info, Warning, Failed };

std::string_view severityName(Severity severity);

/// What fixes the hardware, from the mildest. `Inspect` takes a person at the machine.
enum class Remedy : std::uint8_t { None, RestartApplication, Reset, Reboot, Inspect, Replace };

std::string_view remedyName(Remedy remedy);
/// Null for a name that this version does not know.
std::optional<Remedy> parseRemedy(std::string_view name);
/// The next step, in words.
std::string adviceFor(Remedy remedy);

/// Something that is wrong, with the evidence and the next step. Health, the audit, the ledger and the views' notes all
/// report these. What it is not about stays empty.
struct Finding {
  /// The name of a FindingCode.
  std::string code;
  Severity severity = Severity::Warning;
  std::string node;
  /// What the card is called in output: its id in the ledger, or the name of `card`.
  std::string gpu;
  std::string namespaceName;
  std::string pod;
  std::string summary;
  std::vector<std::string> evidence;
  std::string action;
  /// Null if it was read from a report that does not say.
  std::optional<Remedy> remedy;

  /// The rest is for health. An empty card stands for the machine.
  CardId card;
  /// It puts every NVIDIA card of the machine out of use.
  bool allCards = false;
  /// It was an event, so no later reading ends it.
  bool latched = false;
  std::optional<std::int64_t> xid;
  std::optional<std::int64_t> sxid;
  /// When it was first seen or, if latched, when it last happened.
  std::optional<WallTime> since;
  /// "namespace/name" of the pods on the card, and of those that may be. If latched, as of when it happened.
  std::vector<std::string> pods;
  std::vector<std::string> possiblePods;

  bool operator==(const Finding&) const = default;
};

}  // namespace gpumuster
