#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/error.h"
#include "kube/kind_table.h"
#include "model/fleet.h"

// A snapshot is one JSON object: a header, and `items` with the redacted objects and what sources said of each
// machine.
namespace gpumuster::cluster {

constexpr std::string_view kSnapshotApiVersion = "gpumuster.dev/v1";
constexpr std::string_view kSnapshotKind = "Snapshot";
constexpr std::string_view kExternalHealthKind = "Witnessed";
constexpr std::int64_t kSnapshotVersion = 1;

/// What a snapshot holds besides objects.
struct SnapshotExtras {
  WallTime takenAt;
  std::vector<CephUsage> ceph;
  ExternalHealthIndex externalHealth;
};

/// Both add to `extras`. The first fails for a version that is newer than this program's.
Result<> readSnapshotHeader(std::string_view document, SnapshotExtras& extras);
Result<> readExternalHealth(std::string_view item, SnapshotExtras& extras);

/// Gathers objects' text while a fleet is read.
class Recorder {
 public:
  /// For each object as it is decoded.
  void note(const Object& object, std::string_view text);
  /// For each that enters the fleet. It replaces an earlier one of its name. One that was never noted is this
  /// machine's.
  void keep(const Object& object);

  [[nodiscard]] std::string snapshot(const Fleet& fleet, const std::string& source, WallTime now) const;

 private:
  /// The objects are held, so that no address is used twice.
  std::unordered_map<const void*, std::pair<Object, std::string>> noted_;
  /// By the kind's place in the table, and the key.
  std::map<std::pair<const kube::Kind*, std::string>, std::string> kept_;
};

}  // namespace gpumuster::cluster
