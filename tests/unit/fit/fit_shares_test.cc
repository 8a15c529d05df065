#include <bit>
#include <random>

#include "akash/supply.h"
#include "fit/pending_pod.h"
#include "sharing.h"

namespace gpumuster::fit {
namespace {

std::string replicasOf(std::string_view name, int count, const PodText& pod) {
  return fmt::format("---\n{{kind: Deployment, metadata: {{name: {}}}, spec: {{replicas: {}, template: {}}}}}\n", name,
                     count, pod.yaml("p", ""));
}

std::string vgpus(int cards, int memory, int cores = 0) {
  return fmt::format("volcano.sh/vgpu-number: {}, volcano.sh/vgpu-memory: {}, volcano.sh/vgpu-cores: {}", cards, memory,
                     cores);
}

std::int64_t copiesOf(const SharingCluster& cluster, const PodText& pod) {
  const Copies copies = cluster.fit(pod.yaml("p", ""), {.countsCopies = true}).copies.value();
  return copies.isExact ? copies.count : -1;
}

TEST(FitShares, AShareMustFitOnOneCard) {
  SharingCluster cluster;
  cluster.volcanoNode("n", 2)
      .volcanoPod("a", "n", "n-0,NVIDIA,20480,0")
      .volcanoPod("b", "n", "n-1,NVIDIA,22528,0")
      .node("plain", "nvidia.com/gpu: 8");
  const Answer answer = cluster.fit(PodText{{vgpus(1, 16384)}}.yaml("p", ""));
  EXPECT_EQ(answer.fits, false);
  EXPECT_EQ(answer.reasons.at(0).summary,
            "p needs 1 x 16Gi on one node: 2 cards have too little memory free (at most 12Gi)");
  EXPECT_EQ(answer.changes.at(0).summary, "lower the volcano.sh/vgpu-memory of p from 16384 to 12288");
  EXPECT_EQ(copiesOf(cluster, {{vgpus(1, 4096)}}), 5);
  EXPECT_EQ(copiesOf(cluster, {{vgpus(2, 4096)}}), 2);
}

TEST(FitShares, TenPercentOfACardIsRoundedDown) {
  SharingCluster cluster;
  const PodText tenth{{"volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory-percentage: 10"}};
  EXPECT_EQ(copiesOf(cluster.volcanoNode("n", 1).volcanoPod("a", "n", "n-0,NVIDIA,29492,0"), tenth), 1)
      << "3276 is left";
  EXPECT_EQ(copiesOf(cluster.volcanoPod("a", "n", "n-0,NVIDIA,29493,0"), tenth), 0);
}

TEST(FitShares, SlotsComputeAndFiltersBind) {
  SharingCluster cluster;
  cluster.volcanoNode("n", 2).volcanoPod("a", "n", "n-0,NVIDIA,1,0");
  EXPECT_EQ(copiesOf(cluster, {{vgpus(1, 1)}}), 19);
  EXPECT_EQ(copiesOf(cluster, {{vgpus(1, 1, 30)}}), 6);
  EXPECT_EQ(copiesOf(cluster, {{vgpus(1, 1, 100)}}), 1);
  EXPECT_EQ(copiesOf(cluster, {{vgpus(1, 1)}, "volcano.sh/vgpu-nouse-gpuuuid: n-1"}), 9);
  EXPECT_EQ(copiesOf(cluster, {{vgpus(1, 1)}, "nvidia.com/use-gputype: 'a100,h100'"}), 0);
  EXPECT_EQ(copiesOf(cluster.volcanoPod("a", "n", "n-0,NVIDIA,1,100"), {{vgpus(1, 1)}}), 10);
}

TEST(FitShares, ACardInMigModeKeepsItsGeometry) {
  SharingCluster cluster;
  cluster.volcanoNode("n", 1, "10,40960,NVIDIA-A100-SXM4-40GB,true,mig");
  EXPECT_EQ(copiesOf(cluster, {{vgpus(1, 1000)}}), 7);
  EXPECT_EQ(copiesOf(cluster, {{vgpus(1, 6000)}}), 3);
  cluster.volcanoPod("a", "n", "n-0[group2-0],NVIDIA,6000,0");
  EXPECT_EQ(copiesOf(cluster, {{vgpus(1, 1000)}}), 3);
  EXPECT_EQ(copiesOf(cluster, {{vgpus(1, 12000)}}), 0);
  EXPECT_EQ(copiesOf(cluster.node("mixed", "nvidia.com/mig-1g.5gb: 7"), {{"nvidia.com/mig-1g.5gb: 2"}}), 3);
}

TEST(FitShares, UnderHamiAPlainGpuIsAWholeCardAndNotASlot) {
  SharingCluster cluster;
  cluster.node("n", "nvidia.com/gpu: 20",
               "hami.io/node-nvidia-register: 'a,10,16000,100,NVIDIA-T,0,true:b,10,16000,100,NVIDIA-T,0,true:'");
  cluster.pod("held", "n", {{"nvidia.com/gpu: 1"}, "hami.io/vgpu-devices-allocated: 'a,NVIDIA,4000,0:;'"});
  EXPECT_EQ(copiesOf(cluster, {{"nvidia.com/gpu: 1"}}), 1);
  EXPECT_EQ(copiesOf(cluster, {{"nvidia.com/gpumem: 4k"}}), 7);
  EXPECT_EQ(copiesOf(cluster, {{"init:nvidia.com/gpumem: 8k", "nvidia.com/gpumem: 4k"}}), 3);
}

TEST(FitShares, HamisSlotsAreNotCardsForAmdEither) {
  SharingCluster cluster;
  cluster.node("n", "amd.com/gpu: 20",
               "hami.io/node-amd-register: 'a,10,16000,304,AMDGPU,0,true:b,10,16000,304,AMDGPU,0,true:'");
  EXPECT_EQ(copiesOf(cluster, {{"amd.com/gpu: 1"}}), 2);
  EXPECT_EQ(copiesOf(cluster, {{"nvidia.com/gpumem: 1"}}), 0);
}

TEST(FitShares, KaiFractionsAndWholeCardsComeOutOfTheSameCards) {
  SharingCluster cluster;
  cluster.node("n", "nvidia.com/gpu: 3").report("n", 3);
  cluster
      .pod("kai-resource-reservation/r", "n",
           {{"nvidia.com/gpu: 1"}, "run.ai/reserve_for_gpu_index: GPU-1", "runai-gpu-group: g"})
      .pod("held", "n", {{""}, "gpu-fraction: '0.7'", "runai-gpu-group: g"});
  const PodText fraction{{""}, "gpu-fraction: '0.3'"};
  EXPECT_EQ(copiesOf(cluster, fraction), 7);
  EXPECT_EQ(cluster.fit(replicasOf("part", 4, fraction) + replicasOf("whole", 1, {{"nvidia.com/gpu: 1"}})).fits, true);
  EXPECT_EQ(cluster.fit(replicasOf("part", 5, fraction) + replicasOf("whole", 1, {{"nvidia.com/gpu: 1"}})).fits, false);
}

TEST(FitShares, APendingPodIsToldWhatHoldsItUp) {
  SharingCluster cluster;
  cluster.volcanoNode("n", 1);
  const auto causeFor = [&](const PodText& pod) {
    const auto fleet = cluster.pod("p", "", pod).store.fleet();
    return explainWaiting(fleet->waiting.at(0), *fleet, akash::supplyOf(*fleet, {})).code;
  };
  EXPECT_EQ(causeFor({{vgpus(2, 1)}}), "does-not-fit");
  EXPECT_EQ(causeFor({.limits = {vgpus(1, 1)}, .spec = "nodeSelector: {zone: a}"}), "does-not-fit");
  EXPECT_EQ(causeFor({{vgpus(1, 1)}}), "wrong-scheduler");
  EXPECT_EQ(causeFor({.limits = {vgpus(1, 1)}, .spec = "schedulerName: volcano"}), "fits");
  EXPECT_EQ(causeFor({.limits = {vgpus(1, 1)}, .spec = "schedulingGates: [{name: queue}]"}), "gated");
  const PodText claiming{.limits = {""}, .spec = "resourceClaims: [{name: x, resourceClaimName: c}]"};
  EXPECT_EQ(causeFor(claiming), "claim-missing");
  cluster.add(
      "{kind: ResourceClaim, metadata: {name: c}, spec: {devices: {requests: [{name: r, exactly: {deviceClassName: "
      "gpu.nvidia.com}}]}}}");
  EXPECT_EQ(causeFor(claiming), "claim-unallocated");
}

// Every way to put each container on each set of cards, by Volcano's rules. Those with no compute are taken first.
class EveryWay {
 public:
  struct Share {
    int cards, memory, cores;
  };
  struct Left {
    int slots, memory, cores;
    bool idle;
  };
  using Replica = std::vector<Share>;

  std::vector<std::vector<Left>> nodes;
  std::vector<Replica> replicas;

  bool fits(std::size_t replica = 0) {
    if (replica == replicas.size()) return true;
    return std::ranges::any_of(nodes, [&](std::vector<Left>& cards) { return place(replica, 0, cards); });
  }

 private:
  static bool takes(const Left& card, const Share& share) {
    const bool hasCores = share.cores == 100 ? card.idle : share.cores <= card.cores;
    return card.slots > 0 && share.memory <= card.memory && hasCores;
  }

  bool place(std::size_t replica, std::size_t container, std::vector<Left>& cards) {
    if (container == replicas[replica].size()) return fits(replica + 1);
    const Share share = replicas[replica][container];
    for (unsigned set = 0; set < 1U << cards.size(); ++set) {
      const std::vector<Left> before = cards;
      bool works = std::popcount(set) == share.cards;
      for (std::size_t at = 0; at < cards.size() && works; ++at) {
        if ((set >> at & 1) == 0) continue;
        works = takes(cards[at], share);
        cards[at] = {share.cores == 100 ? 0 : cards[at].slots - 1, cards[at].memory - share.memory,
                     cards[at].cores - share.cores, false};
      }
      if (works && place(replica, container + 1, cards)) return true;
      cards = before;
    }
    return false;
  }
};

TEST(FitShares, EqualsATrialOfEveryWayOnSeededCases) {
  int fitting = 0;
  constexpr int kCases = 1500;
  for (unsigned seed = 0; seed < kCases; ++seed) {
    std::mt19937 random(seed);
    const auto upTo = [&](int most) { return 1 + static_cast<int>(random() % static_cast<unsigned>(most)); };
    SharingCluster cluster;
    EveryWay trial;
    for (int node = upTo(2); node > 0; --node) {
      const std::string name = fmt::format("n{}", node);
      auto& cards = trial.nodes.emplace_back(static_cast<std::size_t>(upTo(3)), EveryWay::Left{3, 10, 100, true});
      cluster.volcanoNode(name, static_cast<int>(cards.size()), "3,10,NVIDIA-T,true");
      if (upTo(2) == 1) continue;
      cards[0] = {2, upTo(9), 10 * upTo(10), false};
      cluster.volcanoPod(name, name,
                         fmt::format("{}-0,NVIDIA,{},{}", name, 10 - cards[0].memory, 100 - cards[0].cores));
    }
    std::string file;
    for (int service = upTo(3); service > 0; --service) {
      PodText pod;
      EveryWay::Replica replica;
      for (int container = upTo(4) == 1 ? 2 : 1; container > 0; --container) {
        const auto& share = replica.emplace_back(
            EveryWay::Share{upTo(4) == 1 ? 2 : 1, upTo(7), std::array{0, 0, 20, 50, 100}.at(random() % 5)});
        pod.limits.push_back(vgpus(share.cards, share.memory, share.cores));
      }
      const int count = upTo(2);
      trial.replicas.insert(trial.replicas.end(), static_cast<std::size_t>(count), replica);
      file += replicasOf(fmt::format("s{}", service), count, pod);
    }
    const bool fits = trial.fits();
    fitting += fits ? 1 : 0;
    ASSERT_EQ(cluster.fit(file).fits, fits) << "seed " << seed << '\n' << file;
  }
  EXPECT_THAT(fitting, testing::AllOf(testing::Gt(kCases / 4), testing::Lt(kCases * 3 / 4)));
}

}  // namespace
}  // namespace gpumuster::fit
