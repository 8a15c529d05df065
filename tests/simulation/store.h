#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/loop.h"
#include "model/objects.h"

namespace gpumuster::simulation {

struct Stored {
  Json object;
  std::string text;
};

/// By "namespace/name".
using Objects = std::map<std::string, Shared<Stored>>;

/// The simulated etcd: versioned objects, their history, and its compaction and backups.
class Store {
 public:
  /// Of one object. `before` is null for a creation, and `after` for a deletion.
  struct Change {
    std::uint64_t version;
    ObjectKind kind;
    std::string key;
    Shared<Stored> before;
    Shared<Stored> after;
  };

  struct Backup {
    std::map<ObjectKind, Objects> objects;
    std::uint64_t version = 1;
  };

  /// Null if there is none.
  [[nodiscard]] Shared<Stored> get(ObjectKind kind, const std::string& key) const;
  [[nodiscard]] Objects list(ObjectKind kind) const { return listAt(kind, version()); }
  /// That version must not be older than oldestVersion().
  [[nodiscard]] Objects listAt(ObjectKind kind, std::uint64_t version) const;
  /// The first one after that version; null if there is none yet.
  [[nodiscard]] const Change* changeAfter(ObjectKind kind, std::uint64_t version) const;
  [[nodiscard]] std::uint64_t version() const { return now_.version; }
  [[nodiscard]] std::uint64_t oldestVersion() const { return oldest_; }

  /// Gives it a version, and a UID if it is new. A write that changes nothing is none.
  Shared<Stored> put(ObjectKind kind, Json object);
  void erase(ObjectKind kind, const std::string& key);
  /// As the writes of a cluster's other resources do.
  void skipVersions(std::uint64_t count) { now_.version += count; }
  void compact();
  [[nodiscard]] Backup backup() const { return now_; }
  void restore(const Backup& backup);

  /// Told of each change.
  std::function<void(const Change&)> observer;
  /// Notified of each change of their kind.
  std::map<ObjectKind, std::set<Wakeup*>> watches;

 private:
  void record(Change change);

  Backup now_;
  std::map<ObjectKind, std::vector<Change>> history_;
  std::uint64_t oldest_ = 1;
  std::uint64_t uids_ = 0;
};

std::string keyOf(const Json& object);

}  // namespace gpumuster::simulation
