#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/symbol.h"
#include "base/time.h"
#include "model/finding.h"

// What is known of one machine's health. Nothing here changes with a mere reading, so all of it can be in a report.
namespace gpumuster {

/// Of the Node: the condition, the taint, and the annotation that holds an operator's acknowledgements.
constexpr std::string_view kHealthCondition = "GPUHealthy";
constexpr std::string_view kFailedTaint = "gpumuster.dev/gpu-failed";
constexpr std::string_view kAcknowledgedAnnotation = "gpumuster.dev/acknowledged";

/// "0000:3b:00.0" for any way of writing it: in capitals, with a longer domain, or with no function. Empty if it is no
/// PCI address.
std::string canonicalPciAddress(std::string_view text);

/// Null if none matches.
const CardId* findCard(const std::vector<CardId>& cards, const CardId& wanted);
/// Completes the one that matches, or else adds it.
void addCard(std::vector<CardId>& cards, const CardId& card);

/// What a vendor asks for with a returned card. What is not known is empty.
struct CardIdentity {
  Symbol serial;
  Symbol vbiosVersion;
  Symbol partNumber;
  /// Its place on the baseboard.
  std::optional<std::int64_t> moduleId;

  /// Takes from `other` what it lacks.
  void complete(const CardIdentity& other);
  bool operator==(const CardIdentity&) const = default;
};

/// Whether a person who typed that means the card: as CardId::goesBy() has it, or by its serial number.
inline bool goesBy(const CardId& id, const CardIdentity& identity, std::string_view typed) {
  return id.goesBy(typed) || (!typed.empty() && identity.serial == typed);
}

/// What was learnt of a card while it answered, since a card that is lost tells nothing.
struct CardRecord {
  CardId id;
  CardIdentity identity;
  /// The most PCIe lanes that it has used.
  std::optional<std::int64_t> widestLanes;

  bool operator==(const CardRecord&) const = default;
};

struct Unchecked {
  std::string check;
  std::string reason;
  auto operator<=>(const Unchecked&) const = default;
};

struct Diagnosis {
  /// The worst first.
  std::vector<Finding> findings;
  /// The cards of which there is evidence, good or bad.
  std::vector<CardId> examined;
  std::vector<Unchecked> unchecked;

  bool operator==(const Diagnosis&) const = default;
};

/// All the log's lines of one kind about one device.
struct Incident {
  /// One of those in health/xid_info.h.
  std::string kind;
  std::int64_t code = 0;
  /// The line itself says that it is fatal.
  bool fatal = false;
  /// Or an NVSwitch.
  CardId device;
  /// XID 154's recovery action, or NVLink 5's sub-code.
  std::optional<std::int64_t> detail;
  /// The first line of the latest burst.
  std::string line;
  /// The latest process that was named.
  std::string process;
  /// "GPC 8, TPC 5" while every line has named that one; then kManyUnits.
  std::string unit;
  /// When the latest few bursts began, oldest first.
  std::vector<WallTime> bursts;
  /// What ended it, such as "a reboot"; empty while it stands.
  std::string clearedBy;
  /// How often it has come back after a reboot.
  std::int64_t returns = 0;
  /// When the latest burst's last line came, if that is not its first. A report has it only for a failure that stands.
  std::optional<WallTime> repeatedAt;

  bool operator==(const Incident&) const = default;
};

constexpr std::string_view kManyUnits = "several";

/// A kernel log of any length, in bounded space.
struct LogDigest {
  std::string bootId;
  /// Of the record that last changed it.
  std::optional<std::int64_t> sequence;
  std::vector<Incident> incidents;
  /// Those that the driver has named.
  std::vector<CardId> cards;
  /// Some records were overwritten before they were read.
  bool hasGap = false;
  /// The latest time before which records were overwritten that this reader has not seen. An earlier daemon may have.
  std::optional<WallTime> gapUntil;
  /// When NVIDIA's driver was last loaded in this boot.
  std::optional<WallTime> driverLoadedAt;

  bool operator==(const LogDigest&) const = default;
};

struct HealthSection {
  Diagnosis diagnosis;
  /// The rest is what the daemon must remember across its own restart.
  LogDigest log;
  /// The cards that the machine should have.
  std::vector<CardId> expectedGpus;
  /// The InfiniBand ports that have been active in this boot.
  std::vector<std::string> activePorts;
  /// The names of the Node's acknowledgements that the daemon has dealt with.
  std::vector<std::string> acknowledged;
  /// Of the cards that the machine should have.
  std::vector<CardRecord> cards;
  /// When a daemon last found that the machine had rebooted.
  std::optional<WallTime> rebootedBy;
  /// When a daemon last found that some of the kernel's log may never have been read: it was overwritten, or the
  /// machine had rebooted after its heartbeat had lapsed.
  std::optional<WallTime> unwatchedUntil;

  bool operator==(const HealthSection&) const = default;
};

}  // namespace gpumuster
