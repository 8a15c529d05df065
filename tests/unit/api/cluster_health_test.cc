#include "akash/inventory.h"
#include "api/http/authorizer.h"
#include "api/mcp/bounds.h"
#include "health/cluster/node_conditions.h"
#include "health/cluster/withholding.h"
#include "support.h"

namespace gpumuster::health {
namespace {

// Eight cards, of which the first `failed` have failed, `since` seconds into the test.
Shared<NodeState> nodeWithFailures(const std::string& name, int failed, int allocatable = 8, int since = 0,
                                   int slots = 1) {
  NodeReport report = reportWith(std::vector<std::string>(8, "10de:2330"));
  HealthSection& health = report.health.emplace();
  for (const PciDevice& device : report.pci->devices) {
    health.expectedGpus.push_back({"", device.address});
    if (failed-- > 0)
      health.diagnosis.findings.push_back({.code = "card-lost",
                                           .severity = Severity::Failed,
                                           .card = health.expectedGpus.back(),
                                           .since = ManualClock().wallTime() + since * 1s});
  }
  health.diagnosis.examined = health.expectedGpus;
  NodeState state = nodeWith(report);
  Node node = *state.node;
  node.name = name;
  node.capacity.set("nvidia.com/gpu", Quantity::of(8 * slots));
  node.allocatable.set("nvidia.com/gpu", Quantity::of(allocatable));
  state.node = share(node);
  return share(state);
}

std::vector<std::int64_t> offeredBy(std::vector<Shared<NodeState>> nodes, std::int64_t percent = 50) {
  std::vector<std::int64_t> offered;
  for (const auto& node : akash::buildInventory(*Withholder(percent).apply(share(Fleet{std::move(nodes)})), {}).nodes)
    offered.push_back(node.gpu.allocatable.whole());
  return offered;
}

TEST(Withholding, AFailedCardCountsOnceWhetherOrNotThePluginHasWithdrawnIt) {
  EXPECT_THAT(offeredBy({nodeWithFailures("a", 1), nodeWithFailures("b", 1, 7), nodeWithFailures("c", 1, 6),
                         nodeWithFailures("d", 1, 32, 0, 4)}),
              ElementsAre(7, 7, 6, 28));
}

TEST(Withholding, StopsAtItsShareWithTheOldestFailuresFirst) {
  const std::vector nodes{nodeWithFailures("a", 8, 8, 5), nodeWithFailures("b", 6, 8, 1)};
  EXPECT_THAT(offeredBy(nodes), ElementsAre(6, 2));
  EXPECT_THAT(offeredBy(nodes, 100), ElementsAre(0, 2));
  EXPECT_THAT(offeredBy(nodes, 0), ElementsAre(8, 8));
}

TEST(Withholding, KeepsTheSameNodesWhileOthersChange) {
  Withholder withholder(50);
  const auto failed = nodeWithFailures("a", 1);
  const auto first = withholder.apply(share(Fleet{{failed, nodeWithFailures("b", 0)}}));
  EXPECT_EQ(withholder.apply(share(Fleet{{failed, nodeWithFailures("c", 0)}}))->nodes[0], first->nodes[0]);
}

TEST(Withholding, SeesANodeFailThatWasSoundTheLastTime) {
  Withholder withholder(100);
  const auto sound = nodeWithFailures("a", 0);
  EXPECT_EQ(withholder.apply(share(Fleet{{sound, nodeWithFailures("b", 0)}}))->withholding.failed, 0);
  const auto failed = nodeWithFailures("b", 2);
  for (int round = 0; round < 2; ++round)
    EXPECT_EQ(withholder.apply(share(Fleet{{sound, failed}}))->withholding.failed, 2);
  EXPECT_EQ(withholder.apply(share(Fleet{{failed}}))->withholding.failed, 2);
}

TEST(NodeHealth, SilenceIsUnknownAndRefutesNoFailureUntilThatIsAcknowledged) {
  const WallTime start = ManualClock().wallTime();
  const auto silent = [&](int failed, const char* acknowledged = "") {
    NodeState state = *nodeWithFailures("a", failed);
    Node node = *state.node;
    node.annotations = {
        {std::string(kAcknowledgedAnnotation), fmt::format("{}={}", acknowledged, formatTimestamp(start + 1h))}};
    state.node = share(node);
    state.heartbeat = share(Heartbeat{"", "a", start, 3min});
    return assess(state, start + 2h).verdict;
  };
  EXPECT_EQ(silent(0), Verdict::Unknown);
  EXPECT_EQ(silent(1), Verdict::Failed);
  EXPECT_EQ(silent(1, reportWith({"10de:2330"}).pci->devices[0].address.c_str()), Verdict::Unknown);
}

TEST(NodeHealth, ATaintStaysThroughSilenceAndIsNeverAddedForIt) {
  const NodeHealth blind{.cards = {{}}, .verdict = Verdict::Unknown};
  Node node;
  EXPECT_FALSE(wantsTaint(node, blind));
  node.taints.push_back({std::string(kFailedTaint), "true", "NoSchedule"});
  EXPECT_TRUE(wantsTaint(node, blind));
  EXPECT_FALSE(wantsTaint(node, {.cards = {{.verdict = Verdict::Warning}}}));
}

TEST(Authorizer, InAPodLoopbackMayReadButNotExec) {
  for (const bool isInPod : {false, true}) {
    const auto reply =
        api::Authorizer(nullptr, isInPod)
            .admit({.headers = {{"host", "localhost"}}, .fromOwner = true}, [&](const api::Permit& permit) {
              EXPECT_TRUE(api::mayReadFleet(permit));
              return net::Reply{api::mayExec(permit, "a", "b") ? 200 : 403};
            });
    EXPECT_EQ(reply.status, isInPod ? 403 : 200);
  }
}

TEST(McpBounds, ALargeResultKeepsItsBeginningAndSaysWhatIsLeftOut) {
  std::string text;
  Json rows = Json::array();
  for (int row = 0; row < 3000; ++row) {
    text += fmt::format("| row {} | of a table |\n", row);
    rows.push_back({{"row", row}, {"text", std::string(400, 'x')}});
  }
  const mcp::ToolResult result = mcp::bounded(text, {{"verdict", "failed"}, {"rows", rows}});
  EXPECT_LE(result.text.size(), mcp::kMaxTextBytes);
  EXPECT_THAT(result.text, testing::AllOf(testing::StartsWith("| row 0 |"), HasSubstr("more lines are left out")));
  EXPECT_LE(toJsonText(result.structured).size(), mcp::kMaxStructuredBytes);
  EXPECT_EQ(result.structured["rows"].size() + result.structured["truncated"]["rows"].get<std::size_t>(), 3000);
  EXPECT_EQ(result.structured["verdict"], "failed");
}

}  // namespace
}  // namespace gpumuster::health
