// Volcano and HAMi.

#include "base/files.h"
#include "base/json.h"
#include "sharing.h"

namespace gpumuster::ledger {
namespace {

constexpr const char* kVgpu = "volcano.sh/vgpu-number: 1";
constexpr const char* kVolcano = "volcano_vgpu_device_";

std::string volcanoConfig(std::string_view nvidia, std::string_view space = "kube-system") {
  return fmt::format(
      "{{kind: ConfigMap, metadata: {{namespace: {}, name: volcano-vgpu-device-config}}, data: {{device-config.yaml: "
      "'nvidia: {{{}}}'}}}}",
      space, nvidia);
}

TEST(Volcano, TwoPodsOnOneCardAddUpAndEachIsChargedOnce) {
  SharingCluster cluster;
  cluster.volcanoNode("n", 2)
      .volcanoPod("p", "n", "n-0,NVIDIA,1024,0")
      .volcanoPod("q", "n", "n-0,NVIDIA,1024,0")
      .volcanoPod("r", "n", "n-1,NVIDIA,3000,25");
  EXPECT_THAT(cluster.metrics("volcano_vgpu_device_allocated_"),
              ElementsAre(R"(memory{NodeName="n",devID="n-0"} 2048)", R"(memory{NodeName="n",devID="n-1"} 3000)",
                          R"(cores{NodeName="n",devID="n-0"} 0)", R"(cores{NodeName="n",devID="n-1"} 25)"));
  EXPECT_THAT(cluster.findings(), IsEmpty());
}

TEST(Volcano, APodThatEndsLeavesZerosAndNoSeriesOfItsOwn) {
  SharingCluster cluster;
  const auto idle = cluster.volcanoNode("n", 2).metrics(kVolcano);
  EXPECT_THAT(idle, Contains(R"(shared_number{NodeName="n",devID="n-1"} 0)"));
  for (const char* status : {"phase: Succeeded", "phase: Failed"}) {
    PodText pod{{kVgpu}, "volcano.sh/vgpu-ids-new: 'n-0,NVIDIA,1024,0:'"};
    EXPECT_NE(cluster.pod("p", "n", pod).metrics(kVolcano), idle);
    pod.status = status;
    EXPECT_EQ(cluster.pod("p", "n", pod).metrics(kVolcano), idle);
  }
}

TEST(Volcano, ACardOrNodeThatIsGoneHasNoSeries) {
  SharingCluster cluster;
  cluster.volcanoNode("n", 2).volcanoPod("p", "n", "n-0,NVIDIA,1024,0").volcanoNode("n", 1);
  EXPECT_THAT(cluster.metrics(""), Not(Contains(HasSubstr("n-1"))));
  cluster.store.erase(kindOf<Node>(), "n");
  EXPECT_THAT(cluster.metrics(""), testing::Each(testing::StartsWith("#")));
}

TEST(Volcano, PodsOfOneNameInTwoNamespacesStayApart) {
  SharingCluster cluster;
  cluster.volcanoNode("n", 1).volcanoPod("x/p", "n", "n-0,NVIDIA,100,0").volcanoPod("y/p", "n", "n-0,NVIDIA,200,0");
  EXPECT_THAT(cluster.metrics("volcano_vgpu_device_memory_allocation_for_a_certain_pod"),
              ElementsAre(R"({NodeName="n",devID="n-0",podName="p",podNamespace="x"} 100)",
                          R"({NodeName="n",devID="n-0",podName="p",podNamespace="y"} 200)"));
}

TEST(Volcano, GroupsGoToTheContainersThatAskAndASecondOneOnTheSameCardCounts) {
  SharingCluster cluster;
  cluster.volcanoNode("n", 2).pod(
      "p", "n",
      {{"", kVgpu, "volcano.sh/vgpu-number: 2"},
       "volcano.sh/vgpu-ids-new: 'n-0,NVIDIA,1024,0:;n-0,NVIDIA,3000,50:n-1,NVIDIA,3000,50:'"});
  EXPECT_THAT(cluster.cards(),
              ElementsAre("n-0 volcano-vgpu 0.877: p 4024 50 0.123", "n-1 volcano-vgpu 0.908: p 3000 50 0.0916"));
  EXPECT_THAT(cluster.ledger().nodes[0]->cards[0].holdings[0].holders,
              ElementsAre(testing::Field(&Holder::container, "b"), testing::Field(&Holder::container, "c")));
  EXPECT_THAT(cluster.metrics("volcano_vgpu_device_shared_number"), Contains(R"({NodeName="n",devID="n-0"} 2)"));
}

TEST(Volcano, EveryFormOfRegistrationCountsWhateverTheHandshakeSays) {
  SharingCluster cluster;
  cluster.node(
      "n", "volcano.sh/vgpu-memory: 0",
      "volcano.sh/node-vgpu-handshake: 'Deleted_2024.01.10 04:08:00', volcano.sh/node-vgpu-register: "
      "'old,10,32768,NVIDIA-Tesla V100-PCIE-32GB,true:new,10,16380,NVIDIA-NVIDIA GeForce RTX 4060 Ti,false,odd'");
  EXPECT_THAT(cluster.cards(), ElementsAre("old volcano-vgpu 1", "new volcano-vgpu 0"));
  const auto node = cluster.ledger().nodes[0];
  EXPECT_EQ(node->cards[0].card.model.name, "v100");
  EXPECT_EQ(node->freeTotal(), 1) << "the unhealthy card is not on offer";
}

TEST(Volcano, AnUnboundPodHoldsNothingAndATerminatingOneStillDoes) {
  SharingCluster cluster;
  cluster.volcanoNode("n", 1).volcanoPod("early", "", "n-0,NVIDIA,1024,0");
  cluster.add(
      "{kind: Pod, metadata: {name: late, deletionTimestamp: '2026-01-01T00:00:00Z', annotations: "
      "{volcano.sh/vgpu-ids-new: 'n-0,NVIDIA,16384,0:'}}, spec: {nodeName: n, containers: [{name: a}]}}");
  EXPECT_THAT(cluster.cards(), ElementsAre("n-0 volcano-vgpu 0.5: late 16384 0 0.5"));
  EXPECT_THAT(cluster.metrics("gpumuster_pending_gpu_memory_bytes"),
              ElementsAre(R"({namespace="default",scheme="volcano-vgpu"} 1073741824)"));
}

TEST(Volcano, TheMemoryFactorComesFromATrustedConfigMapOrFromTheHardware) {
  SharingCluster cluster;
  cluster.node("n", "", "volcano.sh/node-vgpu-register: 'GPU-0,10,4096,NVIDIA-A100,true:'")
      .volcanoPod("p", "n", "GPU-0,NVIDIA,1024,0");
  EXPECT_THAT(cluster.add(volcanoConfig("gpuMemoryFactor: 7", "tenant")).cards(),
              ElementsAre("GPU-0 volcano-vgpu 0.75: p 1024 0 0.25"));
  EXPECT_THAT(cluster.add(volcanoConfig("gpuMemoryFactor: 5")).cards(),
              ElementsAre("GPU-0 volcano-vgpu 0.75: p 5120 0 0.25"));
  EXPECT_THAT(cluster.report("n", 1).cards(), ElementsAre("GPU-0 volcano-vgpu 0.75: p 10240 0 0.25"));
  EXPECT_THAT(cluster.metrics("volcano_vgpu_device_allocated_memory"), ElementsAre(testing::EndsWith(" 1024")));
  EXPECT_THAT(cluster.add(volcanoConfig("gpuMemoryFactor: many")).findings(), ElementsAre("sharing-config-malformed"));
}

TEST(Volcano, InMigModeTheCardIsChargedTheInstance) {
  SharingCluster cluster;
  cluster.volcanoNode("n", 1, "10,40960,NVIDIA-A100-SXM4-40GB,true,mig")
      .volcanoPod("p", "n", "n-0[group2-3],NVIDIA,4000,0")
      .volcanoPod("q", "n", "n-0[group2-0],NVIDIA,6000,0");
  EXPECT_THAT(cluster.cards(), ElementsAre("n-0 volcano-vgpu 0.571: p 5120 0 0.143, q 10240 0 0.286"));
  EXPECT_THAT(cluster.volcanoPod("q", "n", "n-0[group2-3],NVIDIA,4000,0").findings(),
              ElementsAre("assignment-conflict q"));
  EXPECT_THAT(cluster.volcanoPod("q", "n", "n-0[group2-4],NVIDIA,1,0").findings(),
              ElementsAre("assignment-malformed q"));
}

TEST(Volcano, ABadAnnotationIsAFindingThatNamesItsPodAndHidesNoOther) {
  for (const auto& [record, code] :
       std::vector<std::pair<std::string, std::string>>{{"n-0,NVIDIA,-5,0", "malformed"},
                                                        {"n-0,NVIDIA,99999999999999999999,0", "malformed"},
                                                        {"n-0,NVIDIA", "malformed"},
                                                        {R"(a\nb,NVIDIA,1,0)", "malformed"},
                                                        {"elsewhere,NVIDIA,1,0", "unknown-card"},
                                                        {"n-0,NVIDIA,32769,0", "exceeds-card"},
                                                        {"n-0,NVIDIA,9223372036854775807,0", "exceeds-card"},
                                                        {"n-0,NVIDIA,1,101", "exceeds-card"},
                                                        {"", "missing"}}) {
    SharingCluster cluster;
    cluster.volcanoNode("n", 1).volcanoPod("good", "n", "n-0,NVIDIA,2048,0").volcanoPod("bad", "n", record);
    EXPECT_THAT(cluster.findings(), ElementsAre("assignment-" + code + " bad")) << record;
    EXPECT_THAT(cluster.cards(), ElementsAre("n-0 volcano-vgpu ?: good 2048 0 0.0625", "?: bad 1024 0 0.0312"))
        << record;
  }
}

TEST(Volcano, SoundRecordsThatTogetherExceedTheCardAreFound) {
  SharingCluster cluster;
  cluster.volcanoNode("n", 1).volcanoPod("p", "n", "n-0,NVIDIA,30000,0:;n-0,NVIDIA,30000,0");
  EXPECT_THAT(cluster.findings(), ElementsAre("assignment-exceeds-card p"));
  cluster.volcanoPod("p", "n", "n-0,NVIDIA,30000,0").volcanoPod("q", "n", "n-0,NVIDIA,30000,0");
  EXPECT_THAT(cluster.findings(), ElementsAre("card-overcommitted"));
  EXPECT_EQ(cluster.ledger().nodes[0]->freeTotal(), 0);
}

TEST(Volcano, AnAssignmentBelowTheRequestIsChargedAndNoted) {
  SharingCluster cluster;
  cluster.volcanoNode("n", 1).volcanoPod("p", "n", "n-0,NVIDIA,0,0");
  EXPECT_THAT(cluster.findings(), ElementsAre("assignment-mismatch p"));
}

TEST(Volcano, CardsWhosePluginIsDownAreAccountedAndTakeNothing) {
  SharingCluster cluster;
  cluster.node("n", "volcano.sh/vgpu-number: 0", "volcano.sh/node-vgpu-register: 'a,10,4096,T,true:'")
      .volcanoPod("p", "n", "a,NVIDIA,1024,0");
  EXPECT_THAT(cluster.cards(), ElementsAre("a volcano-vgpu 0: p 1024 0 0.25"));
  EXPECT_EQ(cluster.fit(PodText{{"volcano.sh/vgpu-memory: 1"}}.yaml("q", "")).fits, false);
}

TEST(Volcano, ALabelGivesTheFactorOnlyOfTheModelThatItDescribes) {
  SharingCluster cluster;
  const char* labels = "nvidia.com/gpu.product: RTX-3090, nvidia.com/gpu.count: '1', nvidia.com/gpu.memory: '24576'";
  cluster.node("n", "", "volcano.sh/node-vgpu-register: 'a,10,24576,RTX 3090,true:b,10,12288,RTX 3060,true:'", labels);
  EXPECT_THAT(cluster.volcanoPod("p", "n", "b,NVIDIA,4096,0").cards(),
              Contains("b volcano-vgpu 0.667: p 4096 0 0.333"));
  cluster.node("n", "", "volcano.sh/node-vgpu-register: 'b,10,2457,RTX 3090,true:'", labels).volcanoPod("p", "", "");
  EXPECT_EQ(cluster.ledger().pending.at(0).wanted().memoryBytes, 10240 * kMi);
}

TEST(Volcano, ABadRegistrationCostsOneCard) {
  SharingCluster cluster;
  cluster.node("n", "", "volcano.sh/node-vgpu-register: 'a,10,x,T,true:b,10,100,T,true:b,10,100,T,true:'");
  EXPECT_THAT(cluster.cards(), ElementsAre("b volcano-vgpu 1"));
  EXPECT_THAT(cluster.findings(), ElementsAre("registration-malformed"));
}

TEST(Gpushare, CardsGoByIndexAndSidecarsAreCharged) {
  SharingCluster cluster;
  cluster.node("n", "volcano.sh/gpu-number: 4, volcano.sh/gpu-memory: 64000", "volcano.sh/gpu-unhealthy-ids: '3'");
  cluster.pod("p", "n",
              {{"sidecar:volcano.sh/gpu-memory: 1000", "init:volcano.sh/gpu-memory: 2500", "volcano.sh/gpu-memory: 3k"},
               "volcano.sh/gpu-index: '0'"});
  cluster.pod("q", "n", {{"volcano.sh/gpu-number: 2"}, "volcano.sh/gpu-index: '1,2'"});
  EXPECT_THAT(cluster.cards(),
              ElementsAre("#0 volcano-gpushare 0.75: p 4000 0 0.25", "#1 volcano-gpushare 0: q 16000 100 1",
                          "#2 volcano-gpushare 0: q 16000 100 1", "#3 volcano-gpushare 0"));
  EXPECT_EQ(cluster.ledger().nodes[0]->freeTotal(), 0.75);
  EXPECT_THAT(cluster.pod("q", "n", {{"volcano.sh/gpu-number: 1"}, "volcano.sh/gpu-index: '4'"}).findings(),
              ElementsAre("assignment-unknown-card q"));
}

SharingCluster hamiCluster(
    std::string_view registered = "GPU-0,10,40960,100,NVIDIA-NVIDIA A100-SXM4-40GB,0,true,0,hami-core:") {
  SharingCluster cluster;
  cluster.node("n", "nvidia.com/gpu: 10", fmt::format("hami.io/node-nvidia-register: '{}'", registered));
  return cluster;
}

TEST(Hami, EveryFormOfRegistrationGivesCardsAndNotSlots) {
  for (const char* registered :
       {"GPU-0,10,32768,NVIDIA-Tesla V100-PCIE-32GB,true:", "GPU-0,10,32768,100,NVIDIA-Tesla V100-PCIE-32GB,0,true:",
        "GPU-0,10,32768,100,NVIDIA-Tesla V100-PCIE-32GB,0,true,1,hami-core:",
        R"([{"id":"GPU-0","count":10,"devmem":32768,"devcore":100,"type":"Tesla V100-PCIE-32GB","health":true}])"}) {
    SharingCluster cluster = hamiCluster(registered);
    cluster.pod("p", "n",
                {{"", "nvidia.com/gpu: 1, nvidia.com/gpumem: 8192"},
                 "hami.io/vgpu-devices-allocated: ';GPU-0,NVIDIA,8192,25:;'"});
    EXPECT_THAT(cluster.cards(), ElementsAre("GPU-0 hami 0.75: p 8192 25 0.25")) << registered;
    EXPECT_EQ(cluster.ledger().nodes[0]->freeTotal(), 0.75) << registered;
    EXPECT_THAT(
        cluster.metrics("hami_vgpu_memory_allocated_bytes"),
        ElementsAre(
            R"({namespace="default",node="n",pod="p",container_index="1",device_uuid="GPU-0",zone="vGPU"} 8589934592)"));
  }
  EXPECT_EQ(hamiCluster(R"([{"id":"GPU-0","count":10,"devmem":1,"devcore":100}])").ledger().nodes[0]->freeTotal(), 0)
      << "no health means unhealthy";
  EXPECT_THAT(hamiCluster("[{").cards(), IsEmpty());
}

TEST(Hami, TheOldPrefixAndOtherVendorsAreRead) {
  SharingCluster cluster;
  cluster.node("n", "",
               "4pd.io/node-nvidia-register: 'GPU-0,10,1000,100,NVIDIA-T,0,true:', hami.io/node-amd-register: "
               "'amd-0,4,2000,304,AMDGPU,0,true:'");
  cluster.pod(
      "p", "n",
      {{""}, "4pd.io/vgpu-ids-new: 'GPU-0,NVIDIA,100,0:;', hami.io/amd-devices-allocated: 'amd-0,AMDGPU,500,152:;'"});
  EXPECT_THAT(cluster.cards(), ElementsAre("GPU-0 hami 0.9: p 100 0 0.1", "amd-0 hami 0.75: p 500 50 0.25"));
}

TEST(Hami, InitContainersPeakAndAreReleasedOnceTheyHaveSucceeded) {
  const std::string init = "init:nvidia.com/gpu: 1, nvidia.com/gpumem: 10240";
  PodText pod{{init, init, init, "nvidia.com/gpu: 1"},
              "hami.io/vgpu-devices-allocated: "
              "'GPU-0,NVIDIA,10240,0:;GPU-0,NVIDIA,10240,0:;GPU-0,NVIDIA,10240,0:;GPU-0,NVIDIA,4096,0:;'"};
  SharingCluster cluster = hamiCluster();
  EXPECT_THAT(cluster.pod("p", "n", pod).cards(), ElementsAre("GPU-0 hami 0.75: p 10240 0 0.25"));
  EXPECT_THAT(cluster.metrics("hami_gpu_shared_count"), ElementsAre(testing::EndsWith(" 1")));
  const std::string done = "state: {terminated: {exitCode: 0}}";
  pod.status = fmt::format("initContainerStatuses: [{{name: a, {0}}}, {{name: b, {0}}}, {{name: c, {0}}}]", done);
  EXPECT_THAT(cluster.pod("p", "n", pod).cards(), ElementsAre("GPU-0 hami 0.9: p 4096 0 0.1"));
}

TEST(Hami, ScaledMemoryIsAccountedButNotTakenForTheHardwares) {
  SharingCluster cluster = hamiCluster("GPU-0,10,73728,500,NVIDIA-NVIDIA A100-SXM4-40GB,0,true,3,hami-core:");
  const auto node = cluster.ledger().nodes[0];
  EXPECT_EQ(node->cards[0].card.memoryBytes, 40960 * kMi);
  EXPECT_THAT(
      cluster.metrics("GPUDeviceMemoryLimit"),
      ElementsAre(
          R"({nodeid="n",deviceuuid="GPU-0",deviceidx="3",zone="vGPU",devicetype="NVIDIA-NVIDIA A100-SXM4-40GB"} 77309411328)"));
}

TEST(Hami, AForgedAssignmentDoesNotHideAWholeCard) {
  SharingCluster cluster;
  cluster.node("n", "nvidia.com/gpu: 1")
      .report("n", 1)
      .pod("p", "n", {{"nvidia.com/gpu: 1"}, "hami.io/vgpu-devices-allocated: 'GPU-0,NVIDIA,1,0:;'"});
  EXPECT_THAT(cluster.cards(), ElementsAre("GPU-0 whole 0: p 40960 100 1"));
  EXPECT_THAT(cluster.findings(), ElementsAre("assignment-unknown-card p"));
}

TEST(Hami, TheValuesThatUsersPostedAreRead) {
  const auto text = readFile(SHARED_DATA_DIR "/cluster/hami-annotation-samples.json");
  if (!text) GTEST_SKIP() << "the third-party captures in ../shared/data are not here";
  std::vector<std::size_t> counts;
  for (const Json& sample : Json::parse(*text)) {
    if (sample["object"] != "Node") continue;
    SharingCluster cluster;
    cluster.add(Json{{"kind", "Node"}, {"metadata", {{"name", "n"}, {"annotations", sample["annotations"]}}}}.dump());
    counts.push_back(cluster.cards().size());
    EXPECT_THAT(cluster.findings(), IsEmpty());
    EXPECT_NE(cluster.ledger().nodes[0]->cards[0].card.memoryBytes, 258787 * kMi);
  }
  EXPECT_THAT(counts, ElementsAre(2, 2, 2, 8));
}

TEST(Metrics, LabelValuesAreEscaped) {
  SharingCluster cluster;
  cluster.node("n", "", R"(volcano.sh/node-vgpu-register: 'a"b\c,10,100,T,true:')");
  cluster.add(
      R"({kind: Pod, metadata: {name: p, ownerReferences: [{kind: Job, name: "x\ny"}], annotations: {volcano.sh/vgpu-ids-new: 'a"b\c,N,50,0'}}, spec: {nodeName: n, containers: [{name: a}]}})");
  EXPECT_THAT(
      cluster.metrics("gpumuster_pod_gpu_allocated_ratio"),
      ElementsAre(
          R"({node="n",gpu="a\"b\\c",model="t",namespace="default",pod="p",workload="Job/x?y",scheme="volcano-vgpu"} 0.5)"));
}

}  // namespace
}  // namespace gpumuster::ledger
