#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/time.h"
#include "labels/plan.h"

namespace gpumuster::labels {

/// Notices when another writer keeps undoing one node's labels, and spaces out the repairs so that the two do not
/// flood the API server. Each label is judged alone.
class LabelConflictBackoff {
 public:
  /// This many repairs of a label are made at once. Each later one waits twice as long, from a second to a minute.
  static constexpr int kPromptRepairs = 20;
  /// A label that needs no repair for this long starts afresh.
  static constexpr Duration kForgetAfter = 5min;

  /// Null if the change may be made now; else when it may.
  [[nodiscard]] std::optional<Instant> heldUntil(const Change& change, Instant now) const;
  /// Call after each patch that the API server accepted. Gives the repairs that begin the backing off.
  std::vector<Change> recordWrite(const std::vector<Change>& changes, Instant now);
  /// Drops what no longer matters.
  void forgetOld(Instant now);
  [[nodiscard]] bool empty() const { return writes_.empty(); }

 private:
  struct Write {
    std::optional<std::string> value;
    Instant at;
    int repairs = 0;
  };

  /// A larger patch is a node's first labelling, which would take more memory than the node. It goes unrecorded once.
  static constexpr std::size_t kLargePatch = 10;

  /// The earlier write that `change` would repeat, which means that someone undid it.
  [[nodiscard]] const Write* undoneWrite(const Change& change, Instant now) const;

  std::map<std::string, Write> writes_;
  bool hasWritten_ = false;
};

}  // namespace gpumuster::labels
