// The device plugins, KAI and DRA; and the ledger as a whole.

#include <random>

#include "api/query.h"
#include "base/files.h"
#include "cluster/live_fleet.h"
#include "ledger/stranding.h"
#include "node/kubelet.h"
#include "sharing.h"
#include "sources/saved_files.h"

namespace gpumuster::ledger {
namespace {

constexpr const char* kOneGpu = "nvidia.com/gpu: 1";

std::function<void(NodeReport&)> kubeletGave(const std::vector<KubeletAssignment>& assignments) {
  return [=](NodeReport& report) { report.kubelet = {assignments}; };
}

TEST(WholeCards, TheKubeletSaysWhichAndWithoutItTheHolderIsOnItsNode) {
  SharingCluster cluster;
  cluster.node("n", "nvidia.com/gpu: 3").report("n", 3).pod("p", "n", {{kOneGpu}});
  EXPECT_THAT(cluster.cards(), ElementsAre("GPU-0 whole ?", "GPU-1 whole ?", "GPU-2 whole ?", "?: p 40960 100 1"));
  EXPECT_THAT(cluster.metrics("gpumuster_gpu_allocated_ratio"), Contains(R"({node="n",gpu="unknown",model="a100"} 1)"));
  EXPECT_EQ(cluster.ledger().nodes[0]->freeTotal(), 2);
  cluster.report("n", 3,
                 kubeletGave({{"default", "p", "a", "nvidia.com/gpu", {"GPU-1"}},
                              {"default", "gone", "a", "nvidia.com/gpu", {"GPU-2"}}}));
  EXPECT_THAT(cluster.cards(), ElementsAre("GPU-0 whole 1", "GPU-1 whole 0: p 40960 100 1", "GPU-2 whole 1"));
  EXPECT_THAT(
      cluster.pod("q", "n", {{"nvidia.com/gpu: 2"}}).cards(),
      ElementsAre("GPU-0 whole 0: q 40960 100 1", "GPU-1 whole 0: p 40960 100 1", "GPU-2 whole 0: q 40960 100 1"));
}

TEST(WholeCards, AnEntryOfAnEarlierPodOfThatNameIsNotBelieved) {
  SharingCluster cluster;
  cluster.node("n", "nvidia.com/gpu: 4")
      .pod("p", "n", {{"nvidia.com/gpu: 2"}})
      .report("n", 4, kubeletGave({{"default", "p", "a", "nvidia.com/gpu", {"GPU-1"}}}));
  EXPECT_THAT(cluster.cards(), Contains("?: p 81920 200 2"));
}

TEST(WholeCards, APodHoldsItsPeakAndEachVendorHasItsOwnCards) {
  SharingCluster cluster;
  cluster.node("n", "nvidia.com/gpu: 8, amd.com/gpu: 1, gpu.intel.com/xe: 1");
  cluster.pod("p", "n",
              {{"sidecar:nvidia.com/gpu: 1", "init:nvidia.com/gpu: 4", "sidecar:nvidia.com/gpu: 1",
                "nvidia.com/gpu: 2, amd.com/gpu: 1"}});
  EXPECT_THAT(cluster.cards(), testing::IsSupersetOf({"#8 whole 0: p 0 100 1", "#9 whole 1", "?: p 0 500 5"}));
  EXPECT_EQ(cluster.ledger().nodes[0]->freeTotal(), 4);
}

TEST(WholeCards, ACardThatLeftTheBusOrThatGfdDoesNotCountMakesNoReplicas) {
  SharingCluster cluster;
  cluster.node("n", "nvidia.com/gpu: 2", "",
               "nvidia.com/gpu.product: Tesla-T4, nvidia.com/gpu.count: '1', nvidia.com/gpu.replicas: '1'");
  EXPECT_THAT(cluster.cards(), ElementsAre("#0 whole 1", "#1 whole 1"));
  EXPECT_THAT(cluster.node("n", "nvidia.com/gpu: 3").report("n", 2).cards(),
              ElementsAre("GPU-0 whole 1", "GPU-1 whole 1"));
}

TEST(WholeCards, AreNotFreeForAnotherSchemeThatListsThem) {
  SharingCluster cluster;
  cluster.node("n", "nvidia.com/gpu: 2", "volcano.sh/node-vgpu-register: 'a,10,100,T,true:b,10,100,T,true:'")
      .pod("p", "n", {{kOneGpu}});
  EXPECT_EQ(cluster.ledger().nodes[0]->freeTotal(), 1);
  EXPECT_EQ(cluster.pod("q", "n", {{kOneGpu}}).ledger().nodes[0]->freeTotal(), 0);
  EXPECT_EQ(cluster.fit(PodText{{"volcano.sh/vgpu-memory: 1"}}.yaml("r", "")).fits, false);
}

TEST(Replicas, AreSlotsAndNotCards) {
  const std::string labels =
      "nvidia.com/gpu.product: Tesla-T4-SHARED, nvidia.com/gpu.count: '1', nvidia.com/gpu.memory: '15360', "
      "nvidia.com/gpu.replicas: '4'";
  SharingCluster cluster;
  cluster.node("n", "nvidia.com/gpu: 4", "", labels).pod("p", "n", {{kOneGpu}});
  EXPECT_THAT(cluster.cards(), ElementsAre("#0 time-slicing 0.75: p 0 0 0.25"));
  EXPECT_THAT(cluster.node("n", "nvidia.com/gpu: 4", "", labels + ", nvidia.com/gpu.sharing-strategy: mps").cards(),
              ElementsAre("#0 mps 0.75: p 3840 25 0.25"));

  cluster.node("n", "nvidia.com/gpu.shared: 8").pod("p", "n", {{"nvidia.com/gpu.shared: 2"}});
  cluster.report("n", 2, kubeletGave({{"default", "p", "a", "nvidia.com/gpu.shared", {"GPU-1::0", "GPU-1::3"}}}));
  EXPECT_THAT(cluster.cards(), ElementsAre("GPU-0 time-slicing 1", "GPU-1 time-slicing 0.5: p 0 0 0.5"));
}

TEST(Mig, InstancesAreChargedToTheirCardUnderEitherStrategy) {
  const auto divide = [](std::size_t cards, const std::string& resource) {
    return [=](NodeReport& report) {
      for (std::size_t card = 0; card < cards; ++card) {
        NvmlDevice& device = report.nvml.value().devices[card];
        device.migEnabled = true;
        for (int n = 0; n < 2; ++n)
          device.migInstances.push_back({fmt::format("MIG-{}{}", card, n), "3g.20gb", 19968 * kMi});
      }
      report.kubelet = {{{"default", "p", "a", resource, {"MIG-01"}}}};
    };
  };
  SharingCluster cluster;
  cluster.node("n", "nvidia.com/gpu: 1, nvidia.com/mig-3g.20gb: 2").report("n", 2, divide(1, "nvidia.com/mig-3g.20gb"));
  cluster.pod("p", "n", {{"nvidia.com/mig-3g.20gb: 1"}}).pod("q", "n", {{kOneGpu}});
  EXPECT_THAT(cluster.cards(), ElementsAre("GPU-0 mig 0.429: p 19968 43 0.429", "GPU-1 whole 0: q 40960 100 1"));

  cluster.store.erase(kindOf<Pod>(), "default/q");
  cluster.node("n", "nvidia.com/gpu: 4").report("n", 2, divide(2, "nvidia.com/gpu")).pod("p", "n", {{kOneGpu}});
  EXPECT_THAT(cluster.cards(), ElementsAre("GPU-0 mig 0.429: p 19968 43 0.429", "GPU-1 mig 0.857"));
}

TEST(Mig, InstancesInLabelsOrCapacityAreNotTakenForCards) {
  SharingCluster cluster;
  cluster.node(
      "n", "nvidia.com/gpu: 14", "",
      "nvidia.com/gpu.product: A100-SXM4-40GB-MIG-1g.5gb, nvidia.com/gpu.count: '14', nvidia.com/mig.strategy: single");
  EXPECT_THAT(cluster.cards(), ElementsAre("#0 mig 1", "#1 mig 1"));
  EXPECT_THAT(cluster.node("n", "nvidia.com/mig-1g.5gb: 1, nvidia.com/mig-2g.10gb: 3").cards(),
              ElementsAre("#0 mig 1"));
  EXPECT_NEAR(cluster.ledger().nodes[0]->freeTotal(), 1, kTolerance);
}

TEST(Kai, FractionsShareTheReservedCardWhichIsCountedOnce) {
  SharingCluster cluster;
  cluster.node("n", "nvidia.com/gpu: 2").report("n", 2);
  cluster.pod("kai-resource-reservation/r", "n",
              {{kOneGpu}, "run.ai/reserve_for_gpu_index: GPU-1", "runai-gpu-group: g"});
  cluster.pod("p", "n", {{""}, "gpu-fraction: '0.5'", "runai-gpu-group: g"})
      .pod("q", "n", {{""}, "gpu-memory: '10240'", "runai-gpu-group/g: g"});
  EXPECT_THAT(cluster.cards(), ElementsAre("GPU-0 whole 1", "GPU-1 kai 0.25: p 20480 0 0.5, q 10240 0 0.25"));
  EXPECT_EQ(cluster.ledger().nodes[0]->freeTotal(), 1.25);
  for (const char* bad : {"nan", "-1", "1.5", "half", ""})
    EXPECT_THAT(cluster.pod("p", "n", {{""}, fmt::format("gpu-fraction: '{}'", bad), "runai-gpu-group: g"}).findings(),
                ElementsAre("assignment-malformed p"))
        << bad;
}

TEST(Kai, ATenantsPodCannotPassForAReservation) {
  SharingCluster cluster;
  cluster.node("n", "nvidia.com/gpu: 1")
      .pod("p", "n", {{kOneGpu}, "run.ai/reserve_for_gpu_index: GPU-1", "runai-gpu-group: g"});
  EXPECT_THAT(cluster.cards(), ElementsAre("#0 whole 0: p 0 100 1"));
}

std::string draSlice(std::string_view name, std::string_view members, int generation = 1,
                     std::string_view driver = "gpu.nvidia.com") {
  return fmt::format(
      "{{kind: ResourceSlice, metadata: {{name: {}}}, spec: {{driver: {}, nodeName: n, pool: {{name: pool, generation: "
      "{}}}, {}}}}}",
      name, driver, generation, members);
}

std::string draGpu(int number, std::string_view more = "") {
  return fmt::format(
      "{{name: gpu-{0}, attributes: {{type: {{string: gpu}}, uuid: {{string: GPU-{0}}}, productName: {{string: "
      "A100-SXM4-40GB}}}}, capacity: {{memory: {{value: 40Gi}}}}, {1}}}",
      number, more);
}

std::string draClaim(std::string_view name, std::string_view device, std::string_view more = "") {
  return fmt::format(
      "{{kind: ResourceClaim, metadata: {{name: {}}}, status: {{allocation: {{devices: {{results: [{{request: r, "
      "driver: gpu.nvidia.com, pool: pool, device: {}, {}}}]}}}}}}}}",
      name, device, more);
}

TEST(Dra, TheClaimHoldsTheDeviceOnceHoweverManyPodsUseIt) {
  SharingCluster cluster;
  cluster.add(draClaim("c", "gpu-0")).add(draClaim("admin", "gpu-1", "adminAccess: true")).node("n", "");
  cluster.add(draSlice("new", "devices: [" + draGpu(0) + ',' + draGpu(1) + ']', 2))
      .add(draSlice("old", "devices: [" + draGpu(7) + ']'))
      .add(draSlice("domain", "devices: [{name: channel}]", 1, "compute-domain.nvidia.com"));
  EXPECT_THAT(cluster.cards(), ElementsAre("GPU-0 dra 0: ResourceClaim/c 40960 100 1", "GPU-1 dra 1"));
  cluster.pod("p", "n", {.limits = {""}, .spec = "resourceClaims: [{name: x, resourceClaimName: c}]"});
  cluster.pod("q", "n",
              {{""},
               "",
               "",
               "resourceClaims: [{name: x, resourceClaimTemplateName: t}]",
               "resourceClaimStatuses: [{name: x, resourceClaimName: c}]"});
  EXPECT_THAT(cluster.cards(), ElementsAre("GPU-0 dra 0: p 20480 50 0.5, q 20480 50 0.5", "GPU-1 dra 1"));
  EXPECT_THAT(cluster.add(draClaim("c", "gpu-9")).findings(), ElementsAre("claim-unknown-device p"));
}

TEST(Dra, AnExtendedResourceThatBecameAClaimIsCountedOnce) {
  SharingCluster cluster;
  cluster.node("n", "").add(draSlice("s", "devices: [" + draGpu(0) + ']')).add(draClaim("made", "gpu-0"));
  cluster.pod("p", "n",
              {.limits = {kOneGpu},
               .status = "extendedResourceClaimStatus: {resourceClaimName: made, requestMappings: [{containerName: a, "
                         "resourceName: nvidia.com/gpu, requestName: r}]}"});
  EXPECT_THAT(cluster.cards(), ElementsAre("GPU-0 dra 0: p 40960 100 1"));
}

TEST(Dra, ConsumedCapacityAddsUpAndPartitionsFollowTheirCounters) {
  const auto consuming = [](std::string_view counters) {
    return fmt::format("consumesCounters: [{{counterSet: set, counters: {{{}}}}}]", counters);
  };
  const auto part = [&](const char* name, const char* counter) {
    return fmt::format(
        "{{name: {}, attributes: {{type: {{string: mig}}, parentUUID: {{string: GPU-1}}, profile: {{string: "
        "3g.20gb}}}}, capacity: {{memory: {{value: 20Gi}}}}, {}}}",
        name, consuming(counter));
  };
  SharingCluster cluster;
  cluster.node("n", "").add(
      draSlice("counters", "sharedCounters: [{name: set, counters: {low: {value: 1}, high: {value: 1}}}]"));
  cluster.add(draSlice(
      "s", fmt::format("devices: [{}, {}, {}, {}, {}]", draGpu(0, "allowMultipleAllocations: true"),
                       draGpu(1, consuming("low: {value: 1}, high: {value: 1}")), part("first", "low: {value: 1}"),
                       part("second", "high: {value: 1}"), draGpu(2, "taints: [{effect: NoSchedule}]"))));
  EXPECT_THAT(cluster.cards(), ElementsAre("GPU-0 dra 1", "GPU-1 dra 1", "GPU-2 dra 0"));
  cluster.add(draClaim("a", "gpu-0", "consumedCapacity: {memory: 10Gi}"))
      .add(draClaim("b", "gpu-0", "consumedCapacity: {memory: 20Gi}"))
      .add(draClaim("c", "first"));
  EXPECT_THAT(cluster.cards(), ElementsAre("GPU-0 dra 0.25: ResourceClaim/a 10240 0 0.25, ResourceClaim/b 20480 0 0.5",
                                           "GPU-1 dra 0.429: ResourceClaim/c 20480 43 0.429", "GPU-2 dra 0"));
}

TEST(Dra, ARealDriversSliceIsRead) {
  const auto text = readFile(SHARED_DATA_DIR "/cluster/resourceslice-a100.json");
  if (!text) GTEST_SKIP() << "the third-party captures in ../shared/data are not here";
  SharingCluster cluster;
  cluster.add(*text).node("gke-gpu-vllm-timeslicing-a100-pool-efc3ca7a-0w1g", "");
  const Card card = cluster.ledger().nodes[0]->cards.at(0).card;
  EXPECT_EQ(std::tie(card.model.name, card.pciAddress, card.memoryBytes),
            std::tuple("a100", "0000:00:04.0", 40960 * kMi));
  for (const char* name : {"resource.k8s.io.v1.ResourceClaim", "resource.k8s.io.v1.ResourceSlice", "core.v1.Pod"})
    EXPECT_THAT(
        must(sources::readSavedObjects({fmt::format("{}/cluster/api-encodings/{}.json", SHARED_DATA_DIR, name)}))
            .skipped,
        IsEmpty());
}

TEST(Ledger, ACardIsCountedOnceHoweverManySchemesMentionIt) {
  SharingCluster cluster;
  cluster.node("n", "nvidia.com/gpu: 10, volcano.sh/gpu-number: 1, volcano.sh/gpu-memory: 40960",
               "volcano.sh/node-vgpu-register: 'GPU-0,10,40960,NVIDIA-A100,true:', hami.io/node-nvidia-register: "
               "'GPU-0,10,40960,100,NVIDIA-A100,0,true:'",
               "nvidia.com/gpu.product: A100-SXM4-40GB, nvidia.com/gpu.count: '1'");
  cluster.add(draSlice("s", "devices: [" + draGpu(0) + ']')).volcanoPod("p", "n", "GPU-0,NVIDIA,10240,0");
  EXPECT_THAT(cluster.cards(), ElementsAre("GPU-0 hami 0.75: p 10240 0 0.25"));
  EXPECT_THAT(cluster.report("n", 1).cards(), ElementsAre("GPU-0 hami 0.75: p 10240 0 0.25"));
  EXPECT_EQ(cluster.ledger().nodes[0]->freeTotal(), 0.75);
}

TEST(Stranding, NamesWhatKeepsFreeGpusFromBeingUsed) {
  SharingCluster cluster;
  cluster.node("cpu", "nvidia.com/gpu: 4").pod("a", "cpu", {{"nvidia.com/gpu: 1, cpu: 16"}});
  cluster.node("memory", "nvidia.com/gpu: 2").pod("b", "memory", {{"memory: 64Gi"}});
  cluster.node("half", "nvidia.com/gpu: 4").pod("c", "half", {{"nvidia.com/gpu: 2"}});
  cluster.volcanoNode("crumbs", 2).volcanoPod("d", "crumbs", "crumbs-0,NVIDIA,24576,0");
  const auto stranded = [&] { return cluster.metrics("gpumuster_node_stranded_gpus"); };
  const auto always = {R"({node="cpu",model="unknown",cause="cpu"} 3)",
                       R"({node="crumbs",model="v100",cause="fragmentation"} 0.25)",
                       R"({node="memory",model="unknown",cause="memory"} 2)"};
  EXPECT_THAT(stranded(), testing::ElementsAreArray(always));
  cluster.pod("impossible", "", {{"nvidia.com/gpu: 16"}});
  EXPECT_THAT(stranded(), testing::ElementsAreArray(always));
  cluster.pod("big", "", {{"nvidia.com/gpu: 4"}});
  EXPECT_THAT(stranded(), Contains(R"({node="half",model="unknown",cause="fragmentation"} 2)"));
}

TEST(PodResources, GpusAreMergedByResourceAndPlaceholdersDropped) {
  const std::string reply(cut(must(readFile(FUZZ_SEEDS_DIR "/reports/kubelet.bin")), "\n").second);
  EXPECT_THAT(must(node::decodePodResources(reply)).assignments,
              ElementsAre(KubeletAssignment{"team", "web", "main", "nvidia.com/gpu", {"GPU-a::0", "GPU-b::1"}}));
  for (std::size_t size = 1; size < reply.size(); ++size)
    EXPECT_FALSE(node::decodePodResources(reply.substr(0, size))) << size;
}

// One of few objects, so that changes, deletions and recreations meet.
Object randomObject(std::mt19937& random) {
  const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
  const std::string node = below(3) == 0 ? "m" : "n";
  SharingCluster one;
  const std::string record = fmt::format("GPU-{},NVIDIA,{},{}:", below(3), 1000 * below(30), 10 * below(4));
  const std::vector<PodText> pods{{{"volcano.sh/vgpu-number: 1"}, "volcano.sh/vgpu-ids-new: '" + record + "'"},
                                  {{kOneGpu}, "hami.io/vgpu-devices-allocated: '" + record + ";'"},
                                  {{"nvidia.com/gpu: 1, cpu: 8"}},
                                  {.limits = {""}, .spec = "resourceClaims: [{name: x, resourceClaimName: c0}]"},
                                  {.limits = {kOneGpu}, .status = "phase: Failed"}};
  const std::vector<std::string> registered{
      "", "volcano.sh/node-vgpu-register: 'GPU-0,10,40960,T,true:GPU-1,10,4096,T,true:'",
      "hami.io/node-nvidia-register: 'GPU-1,10,40960,100,T,0,true:'"};
  const int choice = below(13);
  if (choice == 12) return share(Heartbeat{"beats/" + node, node, WallTime(below(100) * 1s), 1min});
  if (choice < 2) {
    one.node(node, "nvidia.com/gpu: 2", registered[random() % 3]);
    return one.store.get(kindOf<Node>(), node).value();
  }
  if (choice == 2)
    return one
        .report(node, 2, kubeletGave({{"default", fmt::format("p{}", below(6)), "a", "nvidia.com/gpu", {"GPU-1"}}}))
        .store.get(kindOf<StoredReport>(), node)
        .value();
  const std::string text =
      choice == 3   ? draSlice(fmt::format("s{}", below(2)), "devices: [" + draGpu(below(3)) + ']', below(2))
      : choice == 4 ? draClaim(fmt::format("c{}", below(2)), fmt::format("gpu-{}", below(3)))
      : choice == 5 ? fmt::format(
                          "{{kind: ConfigMap, metadata: {{name: volcano-vgpu-device-config}}, data: "
                          "{{device-config.yaml: 'nvidia: {{gpuMemoryFactor: {}}}'}}}}",
                          below(3))
                    : pods[random() % pods.size()].yaml(fmt::format("p{}", below(6)), below(5) == 0 ? "" : node);
  return must(sources::parseSavedObjects(text)).objects.at(0);
}

std::string allOutputOf(const api::ViewContext& context, api::LedgerScrape& scrape) {
  std::string text = metricsOf(*context.ledger(), scrape);
  for (const api::View& view : api::allViews()) {
    if (!view.example.empty() && !view.readsHistory({}) &&
        std::ranges::none_of(view.parameters, &api::Parameter::isRequired))
      text += must(api::ask(view, {}, api::permitAll, api::backendOf(context))).text(api::Format::Csv);
  }
  return text;
}

TEST(Ledger, AfterAnyHistoryTheOutputEqualsThatOfAFreshStart) {
  const auto settings = share(akash::Settings());
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    ManualClock clock;
    log::Problems problems;
    cluster::LiveFleet live(clock, std::nullopt, problems);
    api::ViewContext context{nullptr, settings};
    api::LedgerScrape scrape(kAllCompat, 1);
    std::map<std::pair<ObjectKind, std::string>, Object> truth;
    std::set<ObjectKind> behind;
    for (int step = 0; step < 60; ++step) {
      const Object object = randomObject(random);
      const std::pair key(object.kind(), object.key());
      const bool deletes = random() % 4 == 0;
      deletes ? void(truth.erase(key)) : void(truth.insert_or_assign(key, object));
      if (random() % 6 == 0) {
        behind.insert(key.first);
      } else {
        deletes ? live.erase(key.first, key.second) : live.put(object);
      }
      context.fleet = live.fleet();
      metricsOf(*context.ledger(), scrape);
      if (step % 6 != 5) continue;

      std::map<ObjectKind, std::vector<Object>> lists;
      FleetStore fresh;
      for (const auto& [name, one] : truth) fresh.put(lists[name.first].emplace_back(one));
      for (const ObjectKind kind : std::exchange(behind, {})) live.replace(kind, lists[kind]);
      context.fleet = live.fleet();
      for (const ObjectKind kind : context.fleet->listedKinds) fresh.noteListed(kind);
      api::LedgerScrape first(kAllCompat);
      ASSERT_EQ(allOutputOf(context, scrape), allOutputOf({fresh.fleet(), settings}, first))
          << "seed " << seed << ", step " << step;
    }
  }
}

}  // namespace
}  // namespace gpumuster::ledger
