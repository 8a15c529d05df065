#include "cluster.h"
#include "labels/gfd_values.h"

namespace gpumuster::labels {
namespace {

using testing::IsSupersetOf;
using testing::Key;

constexpr std::int64_t kMebibyte = 1 << 20;
const std::string kGpu = "nvidia.com/gpu.";

NvmlDevice card(const std::string& name, std::int64_t mebibytes = 40960,
                const std::optional<std::vector<std::string>>& profiles = {}) {
  NvmlDevice device{.name = name,
                    .memoryBytes = mebibytes * kMebibyte,
                    .migEnabled = profiles.has_value(),
                    .computeCapability = "8.0"};
  for (const auto& profile : profiles.value_or(std::vector<std::string>()))
    device.migInstances.push_back({"", profile, 4864 * kMebibyte, MigUnits{14, 1, 1, 1}});
  return device;
}

NvmlDevice divided(std::vector<std::string> profiles) { return card("A100", 40960, std::move(profiles)); }

NodeState nodeWithCards(std::vector<NvmlDevice> cards, const Labels& labels = {}) {
  NodeReport report = reportWith({"10de:20b0"});
  report.nvml = {"570.86", "12.8", std::move(cards)};
  return nodeWith(report, labels);
}

const Settings kGfd{{.families = {.gfd = true}}};

TEST(GfdLabels, TwoA100AndOneT4GiveTheSameLabelsInAnyOrderAndAllAreCounted) {
  const Labels labels = resourceLabels({card("Tesla T4", 15360), card("A100"), card("A100")}, {});
  EXPECT_EQ(resourceLabels({card("A100"), card("A100"), card("Tesla T4", 15360)}, {}), labels);
  EXPECT_THAT(labels, IsSupersetOf(Labels{{kGpu + "product", "A100"},
                                          {kGpu + "count", "2"},
                                          {kGpu + "memory", "40960"},
                                          {"gpumuster.dev/gpu.A100.count", "2"},
                                          {"gpumuster.dev/gpu.Tesla-T4.count", "1"}}));
  EXPECT_EQ(resourceLabels({card("X"), card("Y")}, {}), resourceLabels({card("Y"), card("X")}, {}));
  EXPECT_EQ(resourceLabels({divided({}), divided({}), card("T4")}, {})[kGpu + "product"], "T4");
}

TEST(GfdLabels, SingleNeedsOneProfileOnEveryCard) {
  const GpuSharing single{"single", "time-slicing", {{"gpu", 3}}};
  EXPECT_THAT(resourceLabels({divided({"1g.5gb", "1g.5gb"}), divided({"1g.5gb"})}, single),
              IsSupersetOf(Labels{{kGpu + "product", "A100-MIG-1g.5gb-SHARED"},
                                  {kGpu + "count", "3"},
                                  {kGpu + "replicas", "3"},
                                  {kGpu + "memory", "4864"},
                                  {kGpu + "multiprocessors", "14"},
                                  {kGpu + "engines.copy", "1"},
                                  {kGpu + "family", "ampere"}}));
  for (const NvmlDevice& second : {card("A100"), divided({}), divided({"2g.10gb"})}) {
    EXPECT_THAT(resourceLabels({divided({"1g.5gb"}), second}, single),
                IsSupersetOf(Labels{{kGpu + "product", "A100-MIG-INVALID"},
                                    {kGpu + "count", "0"},
                                    {kGpu + "replicas", "0"},
                                    {kGpu + "memory", "0"},
                                    {kGpu + "sharing-strategy", ""}}));
  }
}

TEST(GfdLabels, MixedLabelsEachProfileAndNoneLabelsNoProfile) {
  const std::vector cards{divided({"1g.5gb+me", "2g.10gb", "2g.10gb"})};
  EXPECT_THAT(resourceLabels(cards, {"mixed", "time-slicing", {{"mig-2g.10gb", 4}, {"gpu", 2}}, true}),
              IsSupersetOf(Labels{{kGpu + "product", "A100"},
                                  {kGpu + "replicas", "0"},
                                  {kGpu + "sharing-strategy", "none"},
                                  {"nvidia.com/mig-1g.5gb.me.count", "1"},
                                  {"nvidia.com/mig-2g.10gb.replicas", "4"},
                                  {"nvidia.com/mig-2g.10gb.product", "A100-MIG-2g.10gb"}}));
  EXPECT_THAT(resourceLabels(cards, {}), Not(Contains(Key(HasSubstr("/mig")))));
}

TEST(GfdLabels, NamesThatGfdLosesAreMadeValid) {
  EXPECT_EQ(resourceLabels({card(std::string(70, 'x'))}, {"none", "mps", {{"gpu", 2}}})[kGpu + "product"],
            std::string(56, 'x') + "-SHARED");
  EXPECT_EQ(platformLabels({.machine = "To Be Filled By O.E.M."}, {}, {})[kGpu + "machine"], "To-Be-Filled-By-O.E.M");
}

TEST(GfdLabels, ACardThatHasNotAnsweredLowersNoCountAndALostOneDoes) {
  const Node before = *labelled(nodeWithCards({card("A100"), card("A100")}), kGfd).node;
  const auto countWith = [&](const NvmlDevice& second) {
    NodeState state = nodeWithCards({card("A100"), second});
    state.node = share(before);
    return std::string(labelValue(labelled(state, kGfd).node->labels, kGpu + "count"));
  };
  EXPECT_EQ(countWith({.error = "no answer"}), "2");
  EXPECT_EQ(countWith({.error = "lost", .lost = true}), "1");
}

TEST(GfdLabels, TheModeStaysWhileACardsClassCannotBeRead) {
  NvmlDevice onTheBus = card("A100");
  onTheBus.pciAddress = "0000:00:00.0";
  const NodeState before = labelled(nodeWithCards({onTheBus}), kGfd);
  NodeReport unread = *before.report();
  unread.pci.edit().devices[0] = {.address = onTheBus.pciAddress, .role = PciRole::Unidentified};
  EXPECT_EQ(labelValue(labelled(nodeWith(unread), kGfd).node->labels, kGpu + "mode"), "unknown");
  NodeState after = nodeWith(unread);
  after.node = before.node;
  EXPECT_EQ(labelValue(labelled(after, kGfd).node->labels, kGpu + "mode"), "compute");
}

TEST(GfdLabels, ANodeWhoseOnlyCardIsLostCountsNone) {
  NodeState state = nodeWithCards({{.error = "lost", .lost = true}});
  state.node = labelled(nodeWithCards({card("A100")}), kGfd).node;
  EXPECT_THAT(labelled(state, kGfd).node->labels,
              IsSupersetOf(Labels{{kGpu + "count", "0"}, {kGpu + "product", "A100"}}));
}

TEST(GfdLabels, WhatOnlyARealGfdCouldReadOutlivesItUnlessTheRestrictionsIgnoreIt) {
  NodeState state = nodeWithCards({card("A100")});
  state.features = {
      share(NodeFeature{.name = "nvidia-features-for-n1", .labels = {{"nvidia.com/vgpu.present", "true"}}})};
  Settings restricted = kGfd;
  restricted.nfd = share(nfd::Settings{.master = {.denyNodeFeatureLabels = true}});
  EXPECT_THAT(labelled(state, restricted).node->labels, Not(Contains(Key("nvidia.com/vgpu.present"))));
  state = labelled(state, kGfd);
  state.features.clear();
  EXPECT_THAT(labelled(state, kGfd).node->labels, Contains(Key("nvidia.com/vgpu.present")));
}

TEST(GfdLabels, StayWhileTheDriverIsAwayAndGoWithTheCard) {
  const NodeState before = labelled(nodeWithCards({card("A100")}), kGfd);
  NodeState after = nodeWith(reportWith({"10de:20b0"}));
  after.node = before.node;
  EXPECT_EQ(labelled(after, kGfd).node->labels, before.node->labels);
  after.stored = nodeWith(reportWith({})).stored;
  EXPECT_THAT(labelled(after, kGfd).node->labels.copy(), IsEmpty());
}

TEST(GfdLabels, DefaultsDoNotReplaceLabelsMadeFromSettingsThatAreNotKnown) {
  const Labels shared{
      {kGpu + "product", "A100-SHARED"}, {kGpu + "replicas", "4"}, {kGpu + "sharing-strategy", "time-slicing"}};
  const NodeState state = nodeWithCards({card("A100")}, shared);
  EXPECT_THAT(labelled(state, kGfd).node->labels, IsSupersetOf(shared));
  EXPECT_THAT(Labeller().plan(state, {}, kGfd).wanted.problems.at(0).message, HasSubstr("--device-plugin-configmap"));
}

TEST(GpuSharing, TheNodesChoiceComesFirstAndWhatIsMissingIsNamed) {
  const LabelInputs inputs{
      .policies = {share(ClusterPolicy{"p", "ops", "", "files", "sliced"})},
      .configMaps = {
          share(ConfigMap{"tenant", "files", {{"sliced", "nonsense"}}}),
          share(
              ConfigMap{"ops",
                        "files",
                        {{"sliced", "sharing: {timeSlicing: {resources: [{name: nvidia.com/gpu, replicas: 4}]}}"},
                         {"mps", "flags: {migStrategy: none}\nsharing: {mps: {resources: [{name: gpu, replicas: 2}]}}"},
                         {"bad", "sharing: {mps: {resources: [{name: gpu, replicas: 1}]}}"}}})}};
  const auto choosing = [&](const char* file) {
    return sharingOf({.labels = {{"nvidia.com/device-plugin.config", file}}}, inputs, {});
  };
  EXPECT_THAT(must(sharingOf({}, inputs, {})).replicas, ElementsAre(Pair("gpu", 4)));
  EXPECT_EQ(must(sharingOf({}, inputs, {})).migStrategy, "single");
  EXPECT_EQ(must(choosing("mps")).strategy, "mps");
  EXPECT_EQ(must(choosing("mps")).migStrategy, "none");
  EXPECT_THAT(errorOf(choosing("bad")), HasSubstr("'bad' in the ConfigMap ops/files: line 1"));
  EXPECT_THAT(errorOf(choosing("other")), HasSubstr("has no key 'other'"));
}

TEST(AmdLabels, OneValueIsNamedAndSeveralAreCounted) {
  NodeReport report;
  report.amdgpu = {{{"a", "74a1", "AMD Instinct (MI300X)", "6.8.5", "", "spx", "nps1", true},
                    {"b", "740f", "", "6.8.5", "", "cpx", "nps1"}},
                   {{1216, 4, 206141652992}, {1216, 4, 206141652992}}};
  const Labels labels = labelled(nodeWith(report), {{.families = {.amd = true}}}).node->labels.copy();
  EXPECT_THAT(labels, IsSupersetOf(Labels{{"amd.com/gpu.device-id.74a1", "1"},
                                          {"beta.amd.com/gpu.device-id.740f", "1"},
                                          {"amd.com/gpu.product-name", "AMD_Instinct_MI300X"},
                                          {"amd.com/gpu.vram", "192G"},
                                          {"beta.amd.com/gpu.vram.192G", "2"},
                                          {"beta.amd.com/gpu.cu-count", "304"},
                                          {"amd.com/gpu.driver-src-version", ""},
                                          {"amd.com/gpu.memory-partitioning-supported", "false"}}));
  EXPECT_FALSE(labels.contains("amd.com/gpu.device-id") || labels.contains("amd.com/gpu.compute-memory-partition"));
}

}  // namespace
}  // namespace gpumuster::labels
