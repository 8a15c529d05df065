#pragma once

#include <vector>

#include "ledger/ask.h"
#include "ledger/node_ledger.h"

namespace gpumuster::ledger {

/// Why a card cannot take a share, in the order in which the schedulers test it.
enum class Lack : std::uint8_t { None, OtherScheme, Filtered, Slots, Memory, Cores, NotAlone, Instance };

/// What one card has left for a scheduler that shares it, and that scheduler's rules.
struct Room {
  Scheme scheme = Scheme::VolcanoVgpu;
  /// Null for KAI, which registers nothing. The ledger must outlive the room.
  const Registration* registration = nullptr;
  std::int64_t cardBytes = 0;
  std::int64_t freeBytes = 0;
  std::int64_t freeCores = 100;
  std::int64_t slots = kMaxUnits;
  bool idle = true;
  MigLayout layout;

  static Room of(const CardAccount& account, const Registration& registration);

  /// Whether the ask is for this card's scheduler at all. HAMi and KAI also hand out a vendor's plain resource.
  [[nodiscard]] bool serves(const Ask& ask) const;
  [[nodiscard]] Lack lack(const Ask& ask) const;
  /// `count` must be within times().
  void take(const Ask& ask, std::int64_t count = 1);
  /// How many times it could take the ask, up to `most`.
  [[nodiscard]] std::int64_t times(const Ask& ask, std::int64_t most) const;
  /// The memory that the ask comes to on this card.
  [[nodiscard]] std::int64_t bytesFor(const Ask& ask) const;

 private:
  [[nodiscard]] bool wantsItAlone(const Ask& ask) const;
  [[nodiscard]] const Partition* instanceFor(std::int64_t bytes) const;
};

/// The node's healthy registered cards and, `withKai`, those that KAI has divided or could.
std::vector<Room> roomsOf(const NodeLedger& ledger, bool withKai);

}  // namespace gpumuster::ledger
