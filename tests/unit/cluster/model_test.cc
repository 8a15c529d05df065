#include "base/text.h"
#include "cluster.h"
#include "model/report_json.h"

namespace gpumuster {
namespace {

Resources requestOf(const std::string& rest) {
  return objectFrom(kindOf<Pod>(), "metadata: {name: p}\n" + rest).as<Pod>()->request;
}

TEST(PodRequest, InitContainersPeakAndSidecarsAndOverheadAdd) {
  EXPECT_EQ(requestOf(R"(
spec:
  overhead: {cpu: 100m}
  initContainers:
  - {name: early, resources: {requests: {cpu: 3, memory: 10G}}}
  - {name: sidecar, restartPolicy: Always, resources: {requests: {cpu: 1, memory: 1G}}}
  - {name: late, resources: {requests: {cpu: 1, memory: 10G}}}
  containers:
  - {name: a, resources: {requests: {cpu: 2}, limits: {cpu: 8, nvidia.com/gpu: 1}}}
  - {name: b, resources: {requests: {cpu: 1, memory: 1G}}})"),
            resources({{"cpu", "4100m"}, {"memory", "11G"}, {"nvidia.com/gpu", "1"}}));
}

TEST(PodRequest, PodLevelRequestsReplaceTheContainers) {
  EXPECT_EQ(
      requestOf("spec: {resources: {requests: {cpu: 4}}, containers: [{resources: {requests: {cpu: 1, memory: 5}}}]}"),
      resources({{"cpu", "4"}, {"memory", "5"}}));
}

TEST(PodRequest, AResizeHoldsTheLargerAmountUnlessItWasRefused) {
  const auto cpu = [](int wanted, const char* reason) {
    return requestOf(fmt::format(R"(
spec: {{containers: [{{name: a, resources: {{requests: {{cpu: {}}}}}}}]}}
status:
  conditions: [{{type: PodResizePending, status: "True", reason: {}}}]
  containerStatuses: [{{name: a, allocatedResources: {{cpu: 2}}, resources: {{requests: {{cpu: 2}}}}}}])",
                                 wanted, reason))[kCpu]
        .whole();
  };
  EXPECT_EQ(cpu(1, "Deferred"), 2);
  EXPECT_EQ(cpu(9, "Deferred"), 9);
  EXPECT_EQ(cpu(9, "Infeasible"), 2);
}

TEST(Report, SurvivesItsJsonWhole) {
  NodeReport report = reportWith({"10de:2330"});
  report.cpu = {"arm64", {{0, "ARM", "Neoverse-V2", 72, 72}}};
  report.memory = {1 << 30, {{0, "0-71", 1 << 30}}};
  report.nvml = {"570.86.15",
                 "12.8",
                 {{"0000:00:00.0", "2330", "GPU-a", "H100", 1 << 20, false, {{"MIG-a", "1g.10gb", 5}}, "e", true}}};
  report.problems = {{"nvml", "why", WallTime(5s)}};
  EXPECT_EQ(must(decodeReport(encodeReport(report))), report);
}

TEST(Report, WhatALaterVersionAddsIsIgnoredAndWhatItLacksIsUnknown) {
  const NodeReport report = must(decodeReport(R"({"new":{},"pci":{"devices":[{"address":"a","role":"npu","x":1}]}})"));
  EXPECT_EQ(report.pci.copy().value().devices.at(0).role, PciRole::Other);
  EXPECT_FALSE(report.cpu);
}

TEST(Report, AMalformedOneNamesTheField) {
  for (const auto& [spec, said] : {std::pair{R"({"pci":{}})", "pci: 'devices' is missing"},
                                   {R"({"cpu":{"sockets":[{"threads":-1}]}})", "cpu.sockets[0].threads"},
                                   {R"({"pci":{"devices":[{"address":"a"},{"address":"a"}]}})", "listed twice"},
                                   {R"({"pci":{"devices":[{"address":"a","vendorId":"../x"}]}})", "hex digits"}}) {
    EXPECT_THAT(errorOf(decodeReport(spec)), HasSubstr(said));
  }
}

TEST(Labels, SyntaxIsTheApiServers) {
  EXPECT_FALSE(labelSyntaxError("a.b/" + std::string(63, 'c'), ""));
  for (const auto& [key, value] : std::vector<std::pair<std::string, std::string>>{{"a.b/" + std::string(64, 'c'), "1"},
                                                                                   {"A.b/c", "1"},
                                                                                   {"a/b/c", "1"},
                                                                                   {"a", "O.E.M."},
                                                                                   {"", ""},
                                                                                   {"/a", ""}}) {
    EXPECT_TRUE(labelSyntaxError(key, value)) << key;
  }
}

}  // namespace
}  // namespace gpumuster
