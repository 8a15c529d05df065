#include "fit/shares.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "fit/bins.h"
#include "ledger/ledger.h"

namespace gpumuster::fit {
namespace {

using ledger::Ask;
using ledger::Lack;
using ledger::Scheme;

bool isOfSharedCards(const Ask& ask) {
  return ask.scheme == Scheme::Whole || (!ledger::isDevicePlugin(ask.scheme) && ask.scheme != Scheme::Dra);
}

// An init container's share is free again when the others start. Where both are on the same cards, the larger counts.
ledger::Asks simultaneous(const ledger::Asks& asks, const Demand& demand, std::vector<Unchecked>& unchecked) {
  ledger::Asks steady;
  std::ranges::copy_if(asks, std::back_inserter(steady),
                       [](const Ask& ask) { return ask.role != ContainerRole::Init; });
  bool isExact = true;
  for (const Ask& init : asks) {
    if (init.role != ContainerRole::Init) continue;
    if (steady.empty()) steady.push_back(init);
    Ask& only = steady.front();
    if (steady.size() > 1 || only.scheme != init.scheme || only.resource != init.resource ||
        (only.memoryUnits > 0) != (init.memoryUnits > 0)) {
      isExact = isExact && init.scheme == Scheme::Whole && only.scheme == Scheme::Whole;
      continue;
    }
    for (const auto amount : {&Ask::cards, &Ask::memoryUnits, &Ask::millionths, &Ask::cores})
      only.*amount = std::max(only.*amount, init.*amount);
  }
  if (!isExact)
    unchecked.push_back({"init-shares", fmt::format("{} has init containers with shares of their own", demand.name())});
  // gpushare puts all of a pod's memory on one card.
  const auto isGpushareMemory = [](const Ask& ask) {
    return ask.scheme == Scheme::VolcanoGpushare && ask.memoryUnits > 0;
  };
  if (const auto first = std::ranges::find_if(asks, isGpushareMemory); first != asks.end()) {
    std::erase_if(steady, isGpushareMemory);
    steady.emplace_back(*first).memoryUnits = std::min(demand.needOf(first->resource), ledger::kMaxCardBytes);
  }
  return steady;
}

void addPodShares(Demand& demand, const ledger::SharingConfig& config, std::vector<Unchecked>& unchecked) {
  ledger::Asks asks = ledger::asksOf(*demand.pod, config);
  std::erase_if(asks, std::not_fn(isOfSharedCards));
  demand.shares = simultaneous(asks, demand, unchecked);
  SchemeSet seen = 0;
  for (const Ask& ask : asks) {
    if (ask.scheme == Scheme::Whole) continue;
    demand.constraints.scheme = ask.scheme;
    if ((seen & schemeBit(ask.scheme)) != 0) continue;
    seen |= schemeBit(ask.scheme);
    // The kubelet's counts of these are placeholders, and can be stale or zero on a node that works.
    std::erase_if(demand.need, [&](const auto& entry) {
      return (ask.scheme == Scheme::VolcanoVgpu && config.volcano.names(entry.first)) ||
             (ask.scheme == Scheme::Hami && config.hami.names(entry.first)) ||
             (ask.scheme == Scheme::VolcanoGpushare && entry.first.starts_with("volcano.sh/gpu-"));
    });
  }
  for (Ask& ask : demand.shares) ask.container.clear();
  const Labels& annotations = demand.pod->devices->annotations;
  for (const char* key : {"volcano.sh/vgpu-podgroup-policy", "nvidia.com/numa-bind"}) {
    if (annotations.contains(key))
      unchecked.push_back({"card-policy", fmt::format("{} has the annotation {}", demand.name(), key)});
  }
  if (demand.constraints.scheme != Scheme::Kai &&
      (annotations.contains("gpu-fraction") || annotations.contains("gpu-memory")))
    unchecked.push_back({"gpu-fraction", fmt::format("{} has a gpu-fraction or gpu-memory annotation that is not valid",
                                                     demand.name())});
}

std::string lackText(Lack lack, std::int64_t count, std::int64_t largestFree, bool isTooFew) {
  // In the order of Lack.
  constexpr std::array kTexts{"room",
                              "",
                              "an id, type or mode that the pod rules out",
                              "no slot left",
                              "too little memory free",
                              "too little compute free",
                              "a holder, and the pod wants its card alone",
                              "no MIG instance that large"};
  return fmt::format("{}{} {} {}{}", lack == Lack::None && isTooFew ? "only " : "", counted(count, "card"),
                     count == 1 ? "has" : "have", kTexts.at(static_cast<std::size_t>(lack)),
                     lack == Lack::Memory ? fmt::format(" (at most {})", formatBytes(largestFree)) : "");
}

// Empty if enough of the cards would take it.
std::string whyCardsRefuse(const std::vector<const ledger::Room*>& rooms, const Ask& ask, bool evenIfEnough) {
  std::map<Lack, std::int64_t> counts;
  std::int64_t largestFree = 0;
  std::int64_t cards = 0;
  for (const ledger::Room* room : rooms) {
    const Lack lack = room->lack(ask);
    if (lack == Lack::OtherScheme) continue;
    ++counts[lack];
    ++cards;
    if (lack == Lack::Memory) largestFree = std::max(largestFree, room->freeBytes);
  }
  if (counts[Lack::None] >= ask.cards && !evenIfEnough) return "";
  std::vector<std::string> parts;
  for (const auto& [lack, count] : counts) {
    if (count > 0) parts.push_back(lackText(lack, count, largestFree, count < ask.cards));
  }
  return cards == 0 ? "no healthy card has anything free" : join(parts, ", ");
}

std::vector<const ledger::Room*> roomsIn(ShareSolver& solver, const std::vector<ShareSolver::State>& states) {
  std::vector<const ledger::Room*> rooms;
  for (const auto state : states) {
    for (const auto& room : solver.cardsOf(state).rooms) rooms.push_back(&room);
  }
  return rooms;
}

}  // namespace

SchemeSet schemesOf(const ledger::NodeLedger& node) {
  SchemeSet schemes = 0;
  for (const auto& account : node.cards) {
    for (const auto& registration : account.registrations) schemes |= schemeBit(registration.scheme);
    if (account.scheme == Scheme::Dra) schemes |= schemeBit(Scheme::Dra);
    if (account.card.model.vendor != "nvidia") continue;
    if (account.scheme == Scheme::Whole || account.scheme == Scheme::Kai) schemes |= schemeBit(Scheme::Kai);
  }
  return schemes;
}

Workload withShares(Workload workload, const ledger::SharingConfig& config) {
  for (Demand& demand : workload.demands) {
    if (demand.pod && demand.pod->devices) addPodShares(demand, config, workload.unchecked);
    if (const std::int64_t cards = std::min(demand.needOf(kCards), ledger::kMaxUnits); cards > 0)
      demand.shares = {{.resource = std::string(ledger::kNvidiaGpu), .cards = cards, .cores = 100}};
  }
  return workload;
}

std::string describeCardLack(ShareSolver& solver, ShareSolver::State empty, ShareSolver::Wish wish) {
  for (const Ask* ask : solver.asksOn(empty, wish)) {
    if (std::string why = whyCardsRefuse(roomsIn(solver, {empty}), *ask, false); !why.empty()) return why;
  }
  const std::int64_t room = solver.room(empty, wish);
  return room == 0 ? "its cards would take each container, but not all together"
                   : fmt::format("its cards have room for {}, with nothing else added", counted(room, "replica"));
}

std::string describeShareStock(ShareSolver& solver, const std::vector<ShareSolver::State>& states,
                               ShareSolver::Wish wish, std::int64_t replicas) {
  std::int64_t room = 0;
  for (const auto state : states) room += solver.room(state, wish);
  if (states.empty() || room >= replicas) return "";
  const auto asks = solver.asksOn(states.front(), wish);
  std::vector<std::string> wanted;
  for (const Ask* ask : asks) wanted.push_back(ask->text());
  if (room > 0)
    return fmt::format("{} for each of {} replicas: the cards have room for {}", join(wanted, " and "), replicas, room);
  return fmt::format("{} on one node: {}", join(wanted, " and "),
                     whyCardsRefuse(roomsIn(solver, states), *asks.front(), true));
}

}  // namespace gpumuster::fit
