#pragma once

#include <array>
#include <string>
#include <vector>

#include "ledger/ledger.h"

namespace gpumuster::ledger {

enum class Cause : std::uint8_t { Fragmentation, Cpu, Memory, Pods };
constexpr std::array<std::string_view, 4> kCauseNames{"fragmentation", "cpu", "memory", "pods"};

/// Free GPUs that the pods which would want them cannot use.
struct Stranded {
  const NodeLedger* node = nullptr;
  std::string model;
  Cause cause = Cause::Fragmentation;
  /// In cards.
  double amount = 0;
  /// Whether pending pods were the yardstick, or else the typical one.
  bool byPendingPods = false;
};

/// The medians of the fleet's GPU pods.
struct TypicalPod {
  std::int64_t millicores = 0;
  std::int64_t memoryBytes = 0;
  /// Among those that hold a part of a card through a sharing scheduler.
  double share = 1;
};

struct Stranding {
  TypicalPod typical;
  /// By node, and one for each model and cause there.
  std::vector<Stranded> entries;
};

/// A node's yardstick is the pending pods that could run there if it were empty, and without any, the typical pod on
/// one card. The ledger must outlive the result.
Stranding strandingOf(const Ledger& ledger);

}  // namespace gpumuster::ledger
