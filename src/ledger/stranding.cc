#include "ledger/stranding.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "ledger/node_index.h"

namespace gpumuster::ledger {
namespace {

// Even pods that request nothing need this much.
constexpr std::int64_t kLeastMillicores = 100;
constexpr std::int64_t kLeastMemoryBytes = 128 * kMebibyte;
// The commonest are weighed.
constexpr std::size_t kMaxShapes = 64;

struct Shape {
  /// Null for the typical pod.
  const Ask* ask = nullptr;
  const PodPlacement* placement = nullptr;
  std::int64_t cards = 1;
  std::int64_t millicores = 0;
  std::int64_t memoryBytes = 0;
  std::int64_t pods = 0;
  /// Whether its selector matches, for each node that is judged.
  std::vector<bool> selects;
};

template <class T>
T medianOf(std::vector<T>& values, T otherwise) {
  if (values.empty()) return otherwise;
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

TypicalPod typicalOf(const Ledger& ledger) {
  std::vector<std::int64_t> millicores;
  std::vector<std::int64_t> memory;
  std::vector<double> shares;
  for (const auto& node : ledger.nodes) {
    for (const auto& pod : node->podSizes) {
      millicores.push_back(pod.millicores);
      memory.push_back(pod.memoryBytes);
      if (pod.share < 1) shares.push_back(pod.share);
    }
  }
  return {std::max(medianOf<std::int64_t>(millicores, 0), kLeastMillicores),
          std::max(medianOf<std::int64_t>(memory, 0), kLeastMemoryBytes), medianOf(shares, 1.0)};
}

// A pod's largest ask stands for it.
std::vector<Shape> shapesOf(const std::vector<Pending>& pending) {
  std::map<std::tuple<Scheme, std::string_view, std::array<std::int64_t, 6>>, std::vector<Shape>> alike;
  for (const Pending& one : pending) {
    const PodPlacement* placement = one.pod->devices->placement.get();
    if (placement == nullptr || !placement->gates.empty()) continue;
    const Ask& ask =
        *std::ranges::max_element(one.asks, {}, [](const Ask& a) { return std::tie(a.cards, a.memoryUnits); });
    const Shape shape{&ask, placement, ask.scheme == Scheme::Whole ? one.wanted().slots : ask.cards,
                      one.pod->request[kCpu].milli(), one.pod->request[kMemory].whole()};
    auto& shapes =
        alike[{ask.scheme,
               ask.resource,
               {shape.cards, ask.memoryUnits, ask.millionths, ask.cores, shape.millicores, shape.memoryBytes}}];
    auto same =
        std::ranges::find_if(shapes, [&](const Shape& other) { return other.placement->digest == placement->digest; });
    if (same == shapes.end() && shapes.size() == kMaxShapes) continue;
    ++(same != shapes.end() ? *same : shapes.emplace_back(shape)).pods;
  }
  std::vector<Shape> shapes;
  for (const auto& entry : alike) std::ranges::copy(entry.second, std::back_inserter(shapes));
  std::ranges::stable_sort(shapes, std::greater(), &Shape::pods);
  shapes.resize(std::min(shapes.size(), kMaxShapes));
  return shapes;
}

// The share of the piece's card that the shape needs; null if it cannot use such a card at all.
std::optional<double> shareNeeded(const Shape& shape, const Piece& piece, const TypicalPod& typical) {
  const bool isUnit = isDevicePlugin(piece.scheme);
  if (shape.ask == nullptr) return isUnit || piece.scheme == Scheme::Dra ? piece.share : typical.share;
  const Ask& ask = *shape.ask;
  if (isUnit && ask.resource == piece.resource && isDevicePlugin(ask.scheme)) return piece.share;
  const bool isPlain = ask.scheme == Scheme::Whole && ask.resource == kNvidiaGpu;
  const bool serves =
      isUnit ? ask.scheme == Scheme::Kai && piece.scheme == Scheme::Whole && piece.resource == kNvidiaGpu
             : ask.scheme == piece.scheme || (isPlain && (piece.scheme == Scheme::Hami || piece.scheme == Scheme::Kai));
  if (!serves || (ask.memoryUnits > 0 && piece.cardBytes == 0)) return std::nullopt;
  if (ask.scheme == Scheme::Dra && ask.resource.starts_with("mig.")) return piece.share;
  if (piece.cardBytes == 0) return static_cast<double>(ask.millionths) / kWholeInMillionths;
  const double share =
      static_cast<double>(ask.bytesOn(piece.cardBytes, piece.unitBytes)) / static_cast<double>(piece.cardBytes);
  return share <= 1 ? std::optional(share) : std::nullopt;
}

class NodeJudge {
 public:
  NodeJudge(const NodeLedger& node, const TypicalPod& typical)
      : node_(node), typical_(typical), verdicts_(node.free.size()) {}

  void weigh(const Shape& shape) {
    if (shape.ask != nullptr && !couldRunIfEmpty(shape)) return;
    std::int64_t units = 0;
    for (std::size_t index = 0; index < verdicts_.size(); ++index) {
      const Piece& piece = node_.free[index];
      const auto needed = shareNeeded(shape, piece, typical_);
      verdicts_[index].isOfItsKind = needed.has_value();
      verdicts_[index].suitsIt = piece.usable && (shape.ask == nullptr || shape.ask->cores <= piece.cores) &&
                                 needed.value_or(2) < piece.share + kTolerance;
      units += verdicts_[index].suitsIt ? piece.count : 0;
    }
    const bool lacksCpu = shape.millicores > node_.spareMillicores;
    const bool fits =
        units >= shape.cards && node_.hasPodSlot && !lacksCpu && shape.memoryBytes <= node_.spareMemoryBytes;
    const Cause cause = units < shape.cards ? Cause::Fragmentation
                        : !node_.hasPodSlot ? Cause::Pods
                        : lacksCpu          ? Cause::Cpu
                                            : Cause::Memory;
    for (Verdict& verdict : verdicts_) {
      if (verdict.usable || (shape.ask == nullptr && verdict.byPendingPods) || !verdict.isOfItsKind) continue;
      verdict.byPendingPods = shape.ask != nullptr;
      if (!verdict.suitsIt) continue;
      verdict.usable = fits;
      if (verdict.cause == Cause::Fragmentation) verdict.cause = cause;
    }
  }

  [[nodiscard]] bool isAllUsable() const { return std::ranges::all_of(verdicts_, &Verdict::usable); }

  void addTo(std::vector<Stranded>& entries) const {
    const auto first = std::ssize(entries);
    for (std::size_t index = 0; index < verdicts_.size(); ++index) {
      const Verdict& verdict = verdicts_[index];
      const Piece& piece = node_.free[index];
      if (verdict.usable) continue;
      auto same = std::find_if(entries.begin() + first, entries.end(), [&](const Stranded& one) {
        return one.cause == verdict.cause && one.model == piece.model;
      });
      if (same == entries.end())
        same = entries.insert(same, {&node_, piece.model, verdict.cause, 0, verdict.byPendingPods});
      same->amount += piece.share * static_cast<double>(piece.count);
    }
  }

 private:
  struct Verdict {
    bool usable = false;
    bool byPendingPods = false;
    Cause cause = Cause::Fragmentation;
    /// For the shape that is being weighed.
    bool isOfItsKind = false;
    bool suitsIt = false;
  };

  [[nodiscard]] bool couldRunIfEmpty(const Shape& shape) const {
    const Node& node = node_.node();
    const auto isHarmless = [&](const Taint& taint) {
      return taint.effect == "PreferNoSchedule" || shape.placement->tolerates(taint);
    };
    const auto isOfScheme = [&](const Piece& piece) { return piece.scheme == shape.ask->scheme; };
    if (!isDevicePlugin(shape.ask->scheme) && shape.ask->scheme != Scheme::Kai &&
        std::ranges::none_of(node_.free, isOfScheme))
      return false;
    const bool countsUnits = isDevicePlugin(shape.ask->scheme) && node_.cards.front().registrations.empty();
    return shape.cards <= (countsUnits ? node.allocatable[shape.ask->resource].whole() : std::ssize(node_.cards)) &&
           shape.millicores <= millicores_ && shape.memoryBytes <= memoryBytes_ &&
           std::ranges::all_of(node.taints, isHarmless);
  }

  const NodeLedger& node_;
  const TypicalPod& typical_;
  const std::int64_t millicores_ = node_.node().allocatable[kCpu].milli();
  const std::int64_t memoryBytes_ = node_.node().allocatable[kMemory].whole();
  /// For each free piece.
  std::vector<Verdict> verdicts_;
};

}  // namespace

Stranding strandingOf(const Ledger& ledger) {
  Stranding stranding{typicalOf(ledger)};
  std::vector<Shape> shapes = shapesOf(ledger.pending);
  std::vector<const NodeLedger*> judged;
  std::vector<const Node*> nodes;
  for (const auto& node : ledger.nodes) {
    if (node->free.empty() || node->cards.empty() || !node->node().takesPods()) continue;
    judged.push_back(node.get());
    nodes.push_back(&node->node());
  }
  NodeIndex index(std::move(nodes));
  for (Shape& shape : shapes) shape.selects = index.matches(shape.placement->selector);
  shapes.push_back({.millicores = stranding.typical.millicores,
                    .memoryBytes = stranding.typical.memoryBytes,
                    .selects = std::vector(judged.size(), true)});
  for (std::size_t at = 0; at < judged.size(); ++at) {
    NodeJudge judge(*judged[at], stranding.typical);
    for (auto shape = shapes.begin(); shape != shapes.end() && !judge.isAllUsable(); ++shape) {
      if (shape->selects[at]) judge.weigh(*shape);
    }
    judge.addTo(stranding.entries);
  }
  return stranding;
}

}  // namespace gpumuster::ledger
