// The limits on how often health is written, each just past its edge.

#include <atomic>
#include <fstream>
#include <thread>

#include "cluster.h"
#include "controllers/health_tracker.h"
#include "node/health_watcher.h"

namespace gpumuster {
namespace {

class LogFollowing : public testing::Test {
 protected:
  LogFollowing() {
    incidents();
    keeper.start(*loops);
  }

  std::size_t incidents() {
    return keeper.assess({.health = HealthSection()}, {}, {}, {}, systemClock().wallTime())->log.incidents.size();
  }

  // Each is of another card, and has been read when this returns.
  void logXid(int code) {
    const std::size_t before = incidents();
    std::ofstream(kmsg, std::ios::app) << fmt::format("4,{0},0,-;NVRM: Xid (PCI:0000:{0:02x}:00): {1}, text\n", before,
                                                      code);
    waitFor([&] { return incidents() > before; });
  }

  static void waitFor(FunctionRef<bool()> condition) {
    const Deadline deadline = Deadline::after(30s);
    while (!condition()) {
      ASSERT_FALSE(deadline.passed());
      std::this_thread::sleep_for(1ms);
    }
  }

  // A burst, each of which is announced, and one more.
  void overrun(int code, int burst) {
    for (int line = 1; line <= burst; ++line) {
      logXid(code);
      waitFor([&] { return announced == line; });
    }
    logXid(code);
  }

  const Instant started = systemClock().now();
  TempTree tree;
  const std::string kmsg = tree.write("dev/kmsg", "");
  std::atomic<int> announced = 0;
  node::HealthWatcher keeper{node::HostRoot(tree.path()), {}, [this] { ++announced; }};
  std::optional<Loops> loops{std::in_place};
};

TEST_F(LogFollowing, TheSixthNoticeWaitsTenSeconds) {
  overrun(13, 5);
  loops.reset();
  EXPECT_LE(announced, 5 + (systemClock().now() - started) / 10s);
}

TEST_F(LogFollowing, TheTwentyFirstFailureWaitsASecond) {
  overrun(79, 20);
  waitFor([&] { return announced == 21; });
  EXPECT_GE(systemClock().now() - started, 1s);
}

TEST(HealthMarks, AreChangedTwentyTimesAtOnceAndThenOnceInThirtySeconds) {
  ManualClock clock;
  ScriptedApi api{clock};
  log::Problems problems;
  cluster::LiveFleet fleet{clock, std::nullopt, problems};
  controllers::ProblemBoard board;
  const controllers::ControllerContext around{
      api, clock, fleet, problems, board, [] { return labels::Settings(); }, [](std::string_view) { return true; }};
  controllers::HealthWriter writer{around, 1};
  controllers::HealthTracker tracker{around, {}, writer, [] { return false; }};
  int version = 0;
  api.otherwise = [](const kube::Call& call) -> Result<std::string> {
    if (call.receiver) {
      TRY(call.receiver(fmt::format(R"({{"metadata":{{"resourceVersion":"1"}},"items":[{{"metadata":{{"name":"n"}},
          "spec":{{"taints":[{{"key":"{}","value":"true","effect":"NoSchedule"}}]}}}}]}})",
                                    kFailedTaint)));
    }
    return std::string("{}");
  };
  // Another writer puts back a taint that gpumuster removes.
  const auto writesAfter = [&](Duration wait) {
    clock.advance(wait);
    fleet.put(share(Node{.name = "n",
                         .resourceVersion = std::to_string(++version),
                         .taints = {{std::string(kFailedTaint), "true", "NoSchedule"}}}));
    tracker.touch("n");
    tracker.step({});
    writer.queue.step({});
    return static_cast<std::size_t>(std::ranges::count(api.calls, "PATCH", &kube::Call::method));
  };
  for (std::size_t change = 1; change <= 20; ++change) ASSERT_EQ(writesAfter(0s), change);
  EXPECT_EQ(writesAfter(30s - 1ms), 20U);
  EXPECT_EQ(writesAfter(1ms), 21U);
  EXPECT_EQ(writesAfter(0s), 21U);
}

}  // namespace
}  // namespace gpumuster
