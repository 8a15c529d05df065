#include "cluster/ceph.h"

#include "akash/capacity.h"
#include "support.h"

namespace gpumuster {
namespace {

// The room that is left in the class beta2, in a pool that beta3 uses too.
std::string freeInPool(const char* stored, const char* available, const std::vector<PersistentVolume>& volumes) {
  Fleet fleet{.ceph = {{"rook", {{{"other"}, {"pool", quantity(stored), quantity(available)}}}}}};
  for (const char* name : {"beta2", "beta3"})
    fleet.storageClasses.push_back(share(StorageClass{name, "rook.rbd.csi.ceph.com", {}, false, "rook", "pool"}));
  for (const auto& volume : volumes) fleet.volumes.push_back(share(volume));
  const auto account = must(akash::measureStorage(*fleet.storageClasses[0], fleet, {}));
  return exactBytes((account.allocatable - account.allocated).whole());
}

TEST(Ceph, WrittenDataIsNotSubtractedTwice) {
  const PersistentVolume volume{"v", "beta2", quantity("40Gi")};
  EXPECT_EQ(freeInPool("0", "100Gi", {volume}), "60Gi");
  EXPECT_EQ(freeInPool("30Gi", "70Gi", {volume}), "60Gi");
  EXPECT_EQ(
      freeInPool("30Gi", "70Gi", {volume, {"w", "beta3", quantity("10Gi")}, {"x", "elsewhere", quantity("10Gi")}}),
      "50Gi");
}

TEST(Ceph, NoMoreIsFreeThanCanBeWrittenAndNeverLessThanNothing) {
  EXPECT_EQ(freeInPool("90Gi", "10Gi", {{"v", "beta2", quantity("40Gi")}}), "10Gi");
  EXPECT_EQ(freeInPool("30Gi", "70Gi", {{"v", "beta2", quantity("400Gi")}}), "0");
}

TEST(Ceph, StoredBytesAreTakenBeforeReplication) {
  const auto pools =
      must(cluster::parseCephDf(R"({"pools": [{"name": "new", "stats": {"stored": 1, "bytes_used": 3, "max_avail": 5}},
                                                             {"name": "old", "stats": {"bytes_used": 2, "max_avail": 5}}]})"));
  EXPECT_THAT(pools, ElementsAre(CephPool{"new", Quantity::of(1), Quantity::of(5)},
                                 CephPool{"old", Quantity::of(2), Quantity::of(5)}));
  EXPECT_THAT(errorOf(cluster::parseCephDf(R"({"pools": [{"name": "p", "stats": {}}]})")), HasSubstr("max_avail"));
}

TEST(Ceph, TheLastReadingOutlastsAFailureForTenIntervals) {
  ManualClock clock;
  log::Problems problems;
  Result<std::vector<CephPool>> answer = std::vector<CephPool>{{"pool"}};
  int asked = 0;
  cluster::CephMonitor monitor(
      clock, 30s, [&](const std::string&, const std::stop_token&) { return ++asked, answer; }, problems);
  EXPECT_EQ(monitor.step({"rook"}, {}), 30s);
  EXPECT_EQ(monitor.step({"rook"}, {}), 1s);
  EXPECT_EQ(asked, 1);

  answer = unavailable("down");
  clock.advance(300s);
  monitor.step({"rook"}, {});
  EXPECT_THAT(monitor.usage(), ElementsAre(CephUsage{"rook", {{{"pool"}}}, "down"}));
  clock.advance(30s);
  monitor.step({"rook"}, {});
  EXPECT_THAT(monitor.usage(), ElementsAre(CephUsage{"rook", std::nullopt, "down"}));
}

}  // namespace
}  // namespace gpumuster
