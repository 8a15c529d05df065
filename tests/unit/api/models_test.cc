#include "api/query.h"
#include "sharing.h"

namespace gpumuster::api {
namespace {

TEST(Models, CardsAndMigInstancesAreCountedWithWhatIsHeldAndFree) {
  SharingCluster cluster;
  cluster.node("whole", "nvidia.com/gpu: 3").report("whole", 3).pod("a", "whole", {{"nvidia.com/gpu: 1"}});
  cluster.node("divided", "nvidia.com/mig-3g.20gb: 2").report("divided", 1, [](NodeReport& report) {
    NvmlDevice& card = report.nvml->devices.front();
    card.migEnabled = true;
    card.migInstances = {{.uuid = "MIG-0", .profile = "3g.20gb"}, {.uuid = "MIG-1", .profile = "3g.20gb"}};
  });
  cluster.pod("b", "divided", {{"nvidia.com/mig-3g.20gb: 1"}});
  const Backend backend = backendOf({cluster.store.fleet(), share(akash::Settings())});
  EXPECT_EQ(must(ask(viewNamed("models"), {}, permitAll, backend)).render(Format::Csv),
            "MODEL,MEMORY,MIG PROFILE,UNIT,TOTAL,HELD,FREE\n"
            "a100,40Gi,,cards,4,1.43,2.43\n"
            "a100,40Gi,3g.20gb,instances,2,1,1\n");
}

}  // namespace
}  // namespace gpumuster::api
