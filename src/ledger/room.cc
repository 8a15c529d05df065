#include "ledger/room.h"

#include <algorithm>
#include <cmath>

namespace gpumuster::ledger {
namespace {

// A fraction can be had of a card whose size is not known, and an amount cannot. No real card is this large.
constexpr std::int64_t kUnknownCardBytes = kMaxCardBytes;

}  // namespace

Room Room::of(const CardAccount& account, const Registration& registration) {
  const bool heldWhole = account.held.share > 1 - kTolerance;
  return {registration.scheme,
          &registration,
          registration.memoryBytes,
          heldWhole ? 0 : std::max<std::int64_t>(registration.memoryBytes - account.held.memoryBytes, 0),
          registration.cores - std::llround(std::min(account.held.cores, static_cast<double>(registration.cores))),
          std::max<std::int64_t>(registration.slots - account.held.slots, 0),
          account.holdings.empty(),
          registration.layout};
}

bool Room::serves(const Ask& ask) const {
  if (scheme == Scheme::Hami)
    return (ask.scheme == scheme || ask.scheme == Scheme::Whole) && ask.resource == registration->resource;
  return ask.scheme == scheme || (scheme == Scheme::Kai && ask.scheme == Scheme::Whole && ask.resource == kNvidiaGpu);
}

std::int64_t Room::bytesFor(const Ask& ask) const {
  if (scheme == Scheme::Kai && ask.scheme == Scheme::Whole) return cardBytes;
  if (ask.memoryUnits > 0 && cardBytes == kUnknownCardBytes) return cardBytes + 1;
  return ask.bytesOn(cardBytes, registration != nullptr ? registration->unitBytes : kMebibyte);
}

bool Room::wantsItAlone(const Ask& ask) const {
  return ask.cores == 100 && (registration == nullptr || registration->cores == 100);
}

// The smallest that is large enough, in the first geometry that has one. Taking the last place keeps the first ones,
// where the large profiles must begin, together.
const Partition* Room::instanceFor(std::int64_t bytes) const {
  const Partition* best = nullptr;
  for (const Partition& one : registration->partitions) {
    if (best != nullptr && one.geometry != best->geometry) break;
    if (layout.admits(one) && one.memoryBytes >= bytes && (best == nullptr || one.memoryBytes <= best->memoryBytes))
      best = &one;
  }
  return best;
}

Lack Room::lack(const Ask& ask) const {
  if (!serves(ask)) return Lack::OtherScheme;
  if (registration != nullptr && ask.filter &&
      !ask.filter->accepts(registration->id, registration->type, registration->mode))
    return Lack::Filtered;
  if (slots <= 0) return Lack::Slots;
  if (bytesFor(ask) > freeBytes) return Lack::Memory;
  if (ask.cores > freeCores || freeCores <= 0) return Lack::Cores;
  if (wantsItAlone(ask) && !idle) return Lack::NotAlone;
  const bool isDivided = registration != nullptr && !registration->partitions.empty();
  return isDivided && instanceFor(bytesFor(ask)) == nullptr ? Lack::Instance : Lack::None;
}

void Room::take(const Ask& ask, std::int64_t count) {
  if (count == 0) return;
  const Partition* instance = registration != nullptr ? instanceFor(bytesFor(ask)) : nullptr;
  const std::int64_t now = instance != nullptr ? 1 : count;
  if (instance != nullptr) layout.add(*instance);
  freeBytes -= std::min(instance != nullptr ? instance->memoryBytes : bytesFor(ask) * now, freeBytes);
  freeCores -= ask.cores * now;
  slots -= now;
  idle = false;
  take(ask, count - now);
}

std::int64_t Room::times(const Ask& ask, std::int64_t most) const {
  if (most <= 0 || lack(ask) != Lack::None) return 0;
  if (registration != nullptr && !registration->partitions.empty()) {
    Room rest = *this;
    rest.take(ask);
    return 1 + rest.times(ask, most - 1);
  }
  const std::int64_t bytes = bytesFor(ask);
  return std::min({most, slots, bytes > 0 ? freeBytes / bytes : most, ask.cores > 0 ? freeCores / ask.cores : most});
}

std::vector<Room> roomsOf(const NodeLedger& ledger, bool withKai) {
  std::vector<Room> rooms;
  for (const CardAccount& account : ledger.cards) {
    for (const Registration& registration : account.registrations) {
      if (registration.healthy && account.card.inService() && (account.free != 0 || ledger.unplaced.empty()))
        rooms.push_back(Room::of(account, registration));
    }
  }
  for (const Piece& piece : ledger.free) {
    const bool isWhole = piece.scheme == Scheme::Whole && piece.resource == kNvidiaGpu;
    if (!withKai || (!isWhole && piece.scheme != Scheme::Kai)) continue;
    const std::int64_t bytes = piece.cardBytes > 0 ? piece.cardBytes : kUnknownCardBytes;
    const std::int64_t free =
        std::min<std::int64_t>(std::llround((piece.share + kTolerance) * static_cast<double>(bytes)), bytes);
    rooms.insert(rooms.end(), static_cast<std::size_t>(piece.count),
                 {.scheme = Scheme::Kai, .cardBytes = bytes, .freeBytes = free, .idle = isWhole});
  }
  return rooms;
}

}  // namespace gpumuster::ledger
