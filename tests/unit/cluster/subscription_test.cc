#include "cluster.h"
#include "cluster/live_fleet.h"

namespace gpumuster::cluster {
namespace {

TEST(LiveFleet, ASubscriberHearsOfItsKindsByNodeAndOfEveryListThatBecomesCurrent) {
  const ManualClock clock;
  log::Problems problems;
  LiveFleet fleet(clock, 1min, problems);
  std::vector<std::string> heard;
  fleet.subscribe({kindOf<NodeFeature>(), kindOf<Namespace>()}, [&](const LiveFleet::Change& change) {
    heard.push_back(change.concernsEveryNode() ? "all" : change.node);
  });
  fleet.put(share(Node{.name = "a"}));
  fleet.replace(kindOf<Pod>(), {});
  EXPECT_THAT(heard, testing::IsEmpty());

  for (const char* node : {"a", "a", "b"}) fleet.put(share(NodeFeature{.name = "f", .nodeName = node}));
  fleet.put(share(Namespace{"tenant"}));
  fleet.confirm(kindOf<Pod>());
  fleet.confirm(kindOf<Pod>());
  EXPECT_THAT(heard, testing::ElementsAre("a", "a", "b", "all", "all"));
}

}  // namespace
}  // namespace gpumuster::cluster
