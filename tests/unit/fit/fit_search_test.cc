// The fit against a search that tries everything, and shares no code with it.

#include <random>

#include "akash/supply.h"
#include "fit/fit.h"
#include "support.h"

namespace gpumuster::fit {
namespace {

const std::vector<GpuChoice> kCardKinds{{"nvidia", "t4", "16Gi", "pcie"},
                                        {"nvidia", "a100", "40Gi", "pcie"},
                                        {"nvidia", "a100", "80Gi", "sxm"},
                                        {"amd", "mi100", "32Gi", "pcie"}};
const std::vector<GpuChoice> kWishes{{"nvidia", "*"},
                                     {"nvidia", "*"},
                                     {"nvidia", "t4"},
                                     {"nvidia", "a100"},
                                     {"nvidia", "a100", "80Gi"},
                                     {"nvidia", "a100", "", "pcie"},
                                     {"amd", "*"}};

struct SmallNode {
  std::int64_t cpu = 0;
  std::int64_t memory = 0;
  std::vector<GpuChoice> cards;
  /// How many of the cards are in use; which ones is not told.
  std::int64_t busy = 0;
  bool hasVolumes = false;
};

struct SmallCase {
  std::vector<SmallNode> nodes;
  std::int64_t volumeSpace = 0;
  Workload workload{.isAkash = true};
};

SmallCase drawCase(std::uint32_t seed, bool withBusyCards) {
  std::mt19937 random(seed);
  const auto upTo = [&](std::size_t most) { return static_cast<std::int64_t>(random() % (most + 1)); };
  const auto among = [&](const std::vector<GpuChoice>& choices) { return choices[random() % choices.size()]; };
  const bool withGpus = withBusyCards || seed % 3 != 0;
  SmallCase drawn{.volumeSpace = upTo(12)};
  for (std::int64_t count = 2 + upTo(2); count > 0; --count) {
    if (!drawn.nodes.empty() && upTo(3) == 0) {
      drawn.nodes.push_back(drawn.nodes.back());
      continue;
    }
    SmallNode& node = drawn.nodes.emplace_back(SmallNode{5 + upTo(7), 5 + upTo(7), {}, 0, upTo(3) > 0});
    for (std::int64_t cards = withGpus ? upTo(4) : 0; cards > 0; --cards)
      node.cards.push_back(node.cards.empty() || upTo(1) == 0 ? among(kCardKinds) : node.cards.back());
    if (withBusyCards && !node.cards.empty()) node.busy = upTo(1);
  }
  for (std::int64_t count = 1 + upTo(withBusyCards ? 1 : 4); count > 0; --count) {
    Demand demand{.count = 1 + upTo(2) * upTo(1),
                  .need = {{"cpu", 1000 * (1 + upTo(4))}, {"memory", (1 + upTo(4)) << 30}}};
    demand.members = {{fmt::format("s{}", count), demand.count}};
    if (withGpus && upTo(2) > (withBusyCards ? 0 : 1)) {
      demand.need["gpu"] = 1 + upTo(3) / 3;
      for (std::int64_t wishes = 1 + upTo(1); wishes > 0; --wishes) demand.constraints.gpus.push_back(among(kWishes));
    }
    if (upTo(7) == 0) {
      demand.claims = {{"beta3", (1 + upTo(3)) << 30}};
      demand.constraints.storageClasses = {"beta3"};
    }
    drawn.workload.demands.push_back(demand);
  }
  return drawn;
}

Supply supplyFor(const SmallCase& given) {
  const auto pair = [](std::int64_t allocatable, std::int64_t allocated = 0) {
    return akash::ResourcePair{Quantity::of(allocatable), Quantity::of(allocated)};
  };
  akash::Inventory inventory{.storage = {{"beta3", pair(given.volumeSpace << 30)}}};
  for (const auto& node : given.nodes) {
    auto& added = inventory.nodes.emplace_back(akash::InventoryNode{std::to_string(inventory.nodes.size()),
                                                                    pair(node.cpu), pair(node.memory << 30),
                                                                    pair(std::ssize(node.cards), node.busy)});
    for (const auto& card : node.cards)
      added.gpuInfo.push_back({"", "", card.vendor, card.model, card.interface, card.ram});
    if (node.hasVolumes) added.storageClasses = {"beta3"};
  }
  return akash::supplyOf({}, {}, &inventory);
}

// Tries each node for each replica, and each card for each GPU.
class Exhaustive {
 public:
  /// With `placements`, only those are tried.
  Exhaustive(SmallCase given, const std::vector<Placement>* placements = nullptr)
      : case_(std::move(given)), placements_(placements) {
    for (auto& node : case_.nodes) node = {node.cpu * 1000, node.memory << 30, node.cards, 0, node.hasVolumes};
    case_.volumeSpace <<= 30;
  }

  bool fits(std::size_t index = 0) {
    if (index == case_.workload.demands.size()) return true;
    const Demand& demand = case_.workload.demands[index];
    if (demand.needOf("gpu") == 0) return place(index, 0, 0, "");
    return std::ranges::any_of(std::array{"t4", "a100", "mi100"},
                               [&](const char* model) { return place(index, 0, 0, model); });
  }

 private:
  [[nodiscard]] bool isAllowed(const Demand& demand, std::int64_t replica, std::size_t node,
                               const std::string& model) const {
    if (placements_ == nullptr) return true;
    for (const auto& one : *placements_) {
      if (one.service == demand.name() && (replica -= one.count) < 0)
        return one.node == std::to_string(node) && one.gpu.model == model;
    }
    return false;
  }

  bool place(std::size_t index, std::int64_t replica, std::size_t firstNode, const std::string& model) {
    const Demand& demand = case_.workload.demands[index];
    if (replica == demand.count) return fits(index + 1);
    for (std::size_t at = firstNode; at < case_.nodes.size(); ++at) {
      SmallNode& node = case_.nodes[at];
      if (!isAllowed(demand, replica, at, model) || (!demand.claims.empty() && !node.hasVolumes)) continue;
      const auto take = [&](std::int64_t sign) {
        node.cpu -= sign * demand.needOf("cpu");
        node.memory -= sign * demand.needOf("memory");
        if (!demand.claims.empty()) case_.volumeSpace -= sign * demand.claims[0].bytes;
      };
      take(1);
      const bool done =
          node.cpu >= 0 && node.memory >= 0 && case_.volumeSpace >= 0 &&
          takeCards(node, demand, demand.needOf("gpu"), 0, model, [&] { return place(index, replica + 1, at, model); });
      take(-1);
      if (done) return true;
    }
    return false;
  }

  static bool takeCards(SmallNode& node, const Demand& demand, std::int64_t count, std::size_t first,
                        const std::string& model, const std::function<bool()>& rest) {
    if (count == 0) return rest();
    for (std::size_t at = first; at < node.cards.size(); ++at) {
      const GpuChoice card = node.cards[at];
      const auto wants = [&](const GpuChoice& wish) {
        return wish.vendor == card.vendor && (wish.model == "*" || wish.model == card.model) &&
               (wish.ram.empty() || wish.ram == card.ram) &&
               (wish.interface.empty() || wish.interface == card.interface);
      };
      if (card.model != model || std::ranges::none_of(demand.constraints.gpus, wants)) continue;
      node.cards[at] = {};
      const bool done = takeCards(node, demand, count - 1, at + 1, model, rest);
      node.cards[at] = card;
      if (done) return true;
    }
    return false;
  }

  SmallCase case_;
  const std::vector<Placement>* placements_;
};

// The case for each way in which its busy cards could be chosen.
std::vector<SmallCase> worldsOf(const SmallCase& given) {
  std::vector<SmallCase> worlds{given};
  for (std::size_t at = 0; at < given.nodes.size(); ++at) {
    if (given.nodes[at].busy == 0) continue;
    for (const SmallCase& world : std::exchange(worlds, {})) {
      for (std::size_t card = 0; card < given.nodes[at].cards.size(); ++card)
        worlds.emplace_back(world).nodes[at].cards[card] = {};
    }
  }
  return worlds;
}

// Null if a change is not a number turned down.
std::optional<SmallCase> withChanges(SmallCase given, const std::vector<Change>& changes) {
  for (const auto& change : changes) {
    Demand& demand = *std::ranges::find(given.workload.demands, change.service, &Demand::name);
    const auto to = Quantity::parse(change.to);
    if (!to) return std::nullopt;
    (change.what == "count"     ? demand.count
     : change.what == "storage" ? demand.claims[0].bytes
                                : demand.need[change.what]) = change.what == "cpu" ? to->milli() : to->whole();
  }
  return given;
}

TEST(FitSearch, EqualsBruteForce) {
  std::map<std::string, int> seen;
  for (std::uint32_t seed = 0; seed < 4000; ++seed) {
    const SmallCase given = drawCase(seed, false);
    const Supply supply = supplyFor(given);
    const Answer answer = decide(given.workload, supply);
    ASSERT_EQ(answer.fits, Exhaustive(given).fits()) << "seed " << seed;
    if (answer.fits == true) {
      ASSERT_TRUE(Exhaustive(given, &answer.placements).fits()) << "seed " << seed;
    } else {
      ASSERT_THAT(answer.reasons, Not(IsEmpty())) << "seed " << seed;
      const auto changed = answer.changes.empty() ? std::nullopt : withChanges(given, answer.changes);
      ASSERT_TRUE(!changed || Exhaustive(*changed).fits()) << "seed " << seed;
      seen["cured"] += changed ? 1 : 0;
    }
    // Without a budget it may not know, but is never wrong.
    const auto hurried = decide(given.workload, supply, {.budget = 1}).fits;
    ASSERT_TRUE(!hurried || hurried == answer.fits) << "seed " << seed;
    ++seen[fmt::format("{}{}", *answer.fits, hurried ? "" : " by search")];
  }
  EXPECT_THAT(seen, testing::Each(testing::Pair(testing::_, testing::Gt(20))));
  EXPECT_EQ(seen.size(), 5);
}

TEST(FitSearch, CountsCopiesAsBruteForceDoes) {
  int compared = 0;
  for (std::uint32_t seed = 0; seed < 600; ++seed) {
    const SmallCase given = drawCase(seed, false);
    const Copies copies = decide(given.workload, supplyFor(given), {.countsCopies = true}).copies.value();
    ASSERT_TRUE(copies.isExact) << "seed " << seed;
    std::int64_t replicas = 0;
    for (const auto& demand : given.workload.demands) replicas += demand.count;
    if (copies.count == 0 || replicas * copies.count > 8) continue;
    SmallCase repeated = given;
    auto& demands = repeated.workload.demands;
    for (std::int64_t count = 1; count <= copies.count + 1; ++count) {
      ASSERT_EQ(Exhaustive(repeated).fits(), count <= copies.count) << "seed " << seed;
      demands.insert(demands.end(), given.workload.demands.begin(), given.workload.demands.end());
    }
    ++compared;
  }
  EXPECT_GT(compared, 100);
}

TEST(FitSearch, SaysYesOrNoOnlyIfThatHoldsWhicheverCardsAreBusy) {
  std::map<std::optional<bool>, int> seen;
  for (std::uint32_t seed = 0; seed < 2000; ++seed) {
    const SmallCase given = drawCase(seed, true);
    const Answer answer = decide(given.workload, supplyFor(given));
    const auto worlds = worldsOf(given);
    ASSERT_EQ(answer.fits == false,
              std::ranges::none_of(worlds, [](const SmallCase& world) { return Exhaustive(world).fits(); }))
        << "seed " << seed;
    const auto holdsIn = [&](const SmallCase& world) { return Exhaustive(world, &answer.placements).fits(); };
    ASSERT_EQ(answer.fits == true, std::ranges::all_of(worlds, holdsIn)) << "seed " << seed;
    ++seen[answer.fits];
  }
  EXPECT_GT(seen[std::nullopt], 50);
}

}  // namespace
}  // namespace gpumuster::fit
