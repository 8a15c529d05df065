#include "base/work_queue.h"

#include "support.h"

namespace gpumuster {
namespace {

class Queue : public testing::Test {
 protected:
  // The keys that are due, as they are taken.
  std::string drain() {
    const std::size_t before = taken.size();
    while ((wait = queue.step({})) == 0ms) {
    }
    return taken.substr(before);
  }

  ManualClock clock;
  std::string taken;
  Duration wait{0};
  std::function<Result<Duration>(const std::string&)> answer = [](const std::string&) { return kUntilWoken; };
  WorkQueue queue{clock, 4,
                  [this](const std::string& key, const std::stop_token&) {
                    taken += key;
                    return answer(key);
                  },
                  1};
};

constexpr auto kLow = WorkQueue::Priority::Low;

TEST_F(Queue, AKeyIsQueuedOnceAndNewsGoesFirst) {
  for (const char* key : {"a", "b", "c", "a"}) queue.add(key, kLow);
  queue.add("c");
  queue.add("c", kLow);
  EXPECT_EQ(drain(), "cab");
  EXPECT_EQ(wait, kUntilWoken);
}

TEST_F(Queue, AKeyThatIsAddedWhileItRunsRunsAgainAfterwardsAndNotBeside) {
  answer = [&](const std::string& key) {
    if (taken == "a") queue.add(key);
    EXPECT_GT(queue.step({}), 0ms);
    return kUntilWoken;
  };
  queue.add("a");
  EXPECT_EQ(drain(), "aa");
}

TEST_F(Queue, AFailingKeyBacksOffAloneUpToThirtySecondsAndRecovers) {
  answer = [](const std::string& key) { return key == "x" ? Result<Duration>(unavailable("no")) : kUntilWoken; };
  queue.add("x");
  for (int round = 0; round < 12; ++round) {
    queue.add("a");
    clock.advance(wait);
    EXPECT_EQ(drain(), round == 0 ? "xa" : "ax");
  }
  EXPECT_THAT(wait, testing::AllOf(testing::Ge(15s), testing::Le(30s)));
  EXPECT_EQ(queue.counts().failing, 1);
  clock.advance(1s);
  queue.add("x", kLow);
  EXPECT_EQ(drain(), "");
  answer = [](const std::string&) { return kUntilWoken; };
  queue.add("x");
  EXPECT_EQ(drain(), "x");
  EXPECT_EQ(queue.counts().failing, 0);
}

TEST_F(Queue, NewsDoesNotCutShortAPauseThatTheServerAskedFor) {
  answer = [](const std::string&) { return Error{ErrorKind::Throttled, "later", 7s}; };
  queue.add("x");
  drain();
  clock.advance(6s);
  queue.add("x");
  EXPECT_EQ(drain(), "");
  clock.advance(2s);
  EXPECT_EQ(drain(), "x");
}

TEST_F(Queue, RetriesThatFailAreLimitedToFiftyASecond) {
  answer = [](const std::string&) { return unavailable("down"); };
  for (int key = 1000; key < 2000; ++key) queue.add(std::to_string(key));
  EXPECT_EQ(drain().size(), 4000U);
  clock.advance(1s);
  std::size_t retries = 0;
  for (const Instant end = clock.now() + 1s; clock.now() < end; clock.advance(wait)) retries += drain().size() / 4;
  EXPECT_EQ(retries, 50U);
}

// A step from within a reconciler stands for another worker while that one hangs.
TEST_F(Queue, SlowKeysLeaveAWorkerForNewsAndSlowRetriesTakeHalf) {
  int running = 0;
  int most = 0;
  answer = [&](const std::string& key) -> Result<Duration> {
    if (key == "!") return kUntilWoken;
    most = std::max(most, ++running);
    if (queue.step({}) > 0ms) {
      queue.add("!");
      EXPECT_EQ(queue.step({}), 0ms);
    }
    --running;
    return unavailable("no answer in time");
  };
  for (const char* key : {"a", "b", "c", "d", "e", "f"}) queue.add(key, kLow);
  drain();
  EXPECT_EQ(std::exchange(most, 0), 3);
  clock.advance(1s);
  drain();
  EXPECT_EQ(most, 2);
}

}  // namespace
}  // namespace gpumuster
