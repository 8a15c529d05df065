#include "cluster.h"
#include "cluster/live_fleet.h"
#include "kube/leader_election.h"
#include "kube/watcher.h"
#include "kube/writes.h"
#include "net/proxy.h"

namespace gpumuster::kube {
namespace {

std::string node(const std::string& name, int version) {
  return fmt::format(R"({{"metadata":{{"name":"{}","resourceVersion":"{}"}}}})", name, version);
}

std::string page(const std::string& items, int version, const std::string& next = "") {
  return fmt::format(R"({{"metadata":{{"resourceVersion":"{}","continue":"{}"}},"items":[{}]}})", version, next, items);
}

std::string event(const char* type, const std::string& object) {
  return fmt::format(R"({{"type":"{}","object":{}}})", type, object);
}

class Watching : public testing::Test {
 protected:
  Watching() { listFromCache(node("a", 5), 10); }

  Duration step(Result<std::string> answer, Duration taking = 0ms) {
    api.willAnswer(std::move(answer), taking);
    return watcher.step({});
  }

  // One that ends as long after its time as given.
  Duration watch(const std::string& events, Duration late = 0ms) {
    api.meanwhile = [&] { clock.advance(*parseInteger(cut(api.calls.back().path, "timeoutSeconds=").second) * 1s); };
    return step(events, late);
  }

  void listFromCache(const std::string& items, int version) {
    api.willAnswer(page("", version));
    step(page(items, version));
  }

  std::string names() {
    std::string all;
    for (const auto& state : fleet.fleet()->nodes) all += state->node->name;
    return all;
  }

  ManualClock clock;
  ScriptedApi api{clock};
  log::Problems problems;
  cluster::LiveFleet fleet{clock, 1min, problems};
  Watcher watcher{api, clock, Collection::of(kindOf<Node>()), fleet, 20s, 1};
};

TEST_F(Watching, ResumesFromABookmarkAndDropsHalfAnEvent) {
  EXPECT_EQ(watch(event("ADDED", node("b", 11)) + event("BOOKMARK", node("", 42)) + R"({"type":"DELETED","obj)"), 0ms);
  watch(event("DELETED", node("a", 43)));
  EXPECT_THAT(api.calls.back().path, HasSubstr("resourceVersion=42&"));
  EXPECT_EQ(names(), "b");
}

TEST_F(Watching, WatchesThatEndAtOnceDoNotMakeItSpin) {
  Duration waited{0};
  for (int round = 0; round < 10; ++round) waited += step(std::string());
  EXPECT_GT(waited, 20s);
  EXPECT_EQ(names(), "a");
}

TEST_F(Watching, ARelistIsSwappedInOnlyWhenItIsWhole) {
  step(event("ERROR", R"({"code":410})"));
  step(unavailable("the cache is not ready"));
  step(page(node("b", 20), 30, "more"));
  step(Error{ErrorKind::Expired, "gone"});
  step(unavailable("the cache is not ready"));
  step(page(node("c", 20), 31, "more"));
  EXPECT_GE(step(Error{ErrorKind::Throttled, "later", 7s}), 7s);
  EXPECT_EQ(names(), "a");
  step(page(node("d", 21), 31));
  EXPECT_EQ(names(), "cd");
}

TEST_F(Watching, APageThatIsBrokenOffIsAskedForAgainSmallerAndTheOthersAreKept) {
  step(event("ERROR", R"({"code":410})"));
  step(unavailable("the cache is not ready"));
  step(page(node("b", 20), 30, "more"));
  step(R"({"metadata":{"resourceVersion":"30"},"items":[)" + node("x", 21) + ",");
  step(page(node("c", 21), 30));
  EXPECT_THAT(api.calls.back().path, HasSubstr("limit=50&continue=more"));
  EXPECT_EQ(names(), "bc");
}

TEST_F(Watching, AfterAnyBreakItListsAgainOnceAWatchWorksSinceARestoredServerMayHaveCaughtUp) {
  step(unavailable("connection reset"));
  step(Error{ErrorKind::Throttled, "later"});
  watch("");
  listFromCache(node("z", 3), 11);
  EXPECT_EQ(names(), "z");
}

TEST_F(Watching, AWatchThatEndsEarlyIsABreak) {
  EXPECT_GT(step(std::string(), 5s), 0ms);
  listFromCache(node("z", 3), 11);
  EXPECT_EQ(names(), "z");
}

TEST_F(Watching, EventsThatKeepComingLateDoNotMakeItCurrent) {
  watch(event("ADDED", node("b", 11)), 50s);
  EXPECT_FALSE(fleet.knows({kindOf<Node>()}));
}

TEST_F(Watching, AListThatTookLongIsCurrentOnlyOnceAWatchHasCaughtUp) {
  step(event("ERROR", R"({"code":410})"));
  api.willAnswer(page("", 30));
  step(page(node("b", 20), 30), 88s);
  EXPECT_FALSE(fleet.knows({kindOf<Node>()}));
  watch("");
  EXPECT_THAT(api.calls.back().path, testing::EndsWith("timeoutSeconds=1"));
  EXPECT_TRUE(fleet.knows({kindOf<Node>()}));
}

TEST_F(Watching, AListThatWasHeldUpIsRepeatedSinceItsServerMayHaveBeenRestoredMeanwhile) {
  step(event("ERROR", R"({"code":410})"));
  api.willAnswer(page("", 30));
  step(page(node("b", 20), 30), 10s);
  int version = 30;
  const auto watchForAMinute = [&] {
    for (const Instant began = clock.now(); clock.now() - began < 1min;) watch(event("BOOKMARK", node("", ++version)));
  };
  watchForAMinute();
  listFromCache(node("z", 3), version);
  EXPECT_EQ(names(), "z");

  watchForAMinute();
  watch("");
  EXPECT_THAT(api.calls.back().path, HasSubstr("watch=true"));
}

TEST_F(Watching, ALargeListIsNotRepeatedForBeingSlow) {
  step(event("ERROR", R"({"code":410})"));
  std::string items = node("b", 20);
  for (int number = 0; number < 500; ++number) items += "," + node(fmt::format("b{}", number), 20);
  api.willAnswer(page("", 30));
  step(page(items, 30), 10s);
  for (int version = 31; version < 40; ++version) {
    watch(event("BOOKMARK", node("", version)));
    EXPECT_THAT(api.calls.back().path, HasSubstr("watch=true"));
  }
}

TEST_F(Watching, ACacheThatLacksAnObjectIsNotBelieved) {
  step(event("ERROR", R"({"code":410})"));
  api.willAnswer(R"({"metadata":{"resourceVersion":"30","continue":"more","remainingItemCount":1},"items":[)" +
                 node("b", 20) + "]}");
  step(page(node("b", 20), 20));
  EXPECT_EQ(names(), "a");
  step(page(node("b", 20) + "," + node("c", 21), 30));
  EXPECT_EQ(names(), "bc");
}

TEST_F(Watching, ACacheThatLagsBehindWhatWasSeenIsNotBelieved) {
  step(event("ERROR", R"({"code":410})"));
  listFromCache(node("stale", 3), 9);
  EXPECT_THAT(api.calls.back().path, HasSubstr("resourceVersion=0"));
  EXPECT_EQ(names(), "a");
  step(page(node("b", 20), 30));
  EXPECT_THAT(api.calls.back().path, HasSubstr("limit="));
  EXPECT_EQ(names(), "b");
}

TEST_F(Watching, AVersionThatStandsStillIsCheckedSinceAWatchFromTheFutureIsSilent) {
  for (const Instant began = clock.now(); clock.now() - began <= 1min;) watch(event("BOOKMARK", node("", 10)));
  step(page("", 9), 0ms);
  step(page(node("z", 3), 9));
  EXPECT_EQ(names(), "z");
}

TEST_F(Watching, AnEventThatIsReadLateDoesNotHideALongOutage) {
  watch(event("ADDED", node("b", 11)), 4s);
  listFromCache(node("z", 3), 12);
  EXPECT_EQ(names(), "z");
}

TEST_F(Watching, AClockThatIsSetBackMayHideASuspensionSoItListsAgain) {
  clock.skew = -1h;
  listFromCache(node("z", 3), 12);
  EXPECT_EQ(names(), "z");
}

TEST_F(Watching, ATruncatedListOrAProxysPageIsNotAnEmptyCluster) {
  step(event("ERROR", R"({"code":500})"));
  for (const char* body : {R"({"metadata":{"resourceVersion":"30"},"items":[)", "<html>", "{}", ""}) {
    api.willAnswer(page("", 30));
    EXPECT_GT(step(std::string(body)), 0ms) << "from the cache";
    EXPECT_GT(step(std::string(body)), 0ms) << "as a page";
    EXPECT_EQ(names(), "a");
  }
}

class Election : public testing::Test {
 protected:
  static std::string lease(const char* holder, int version) {
    return fmt::format(R"({{"metadata":{{"resourceVersion":"{}"}},"spec":{{"holderIdentity":"{}",)"
                       R"("leaseDurationSeconds":15,"renewTime":"1999-01-01T00:00:00Z"}}}})",
                       version, holder);
  }

  bool leadsAfter(Duration pause, std::initializer_list<Result<std::string>> answers) {
    clock.advance(pause);
    for (const auto& answer : answers) api.willAnswer(answer);
    election.step({});
    return election.isLeader();
  }

  ManualClock clock;
  ScriptedApi api{clock};
  log::Problems problems;
  LeaderElection election{api, clock, {"", "lock", "me"}, problems, 1};
};

TEST_F(Election, TakesOverOnlyALeaseThatHasStoodStillOnItsOwnClock) {
  EXPECT_FALSE(leadsAfter(0s, {lease("other", 1)}));
  EXPECT_FALSE(leadsAfter(14s, {lease("other", 2)}));
  EXPECT_FALSE(leadsAfter(14s, {lease("other", 2)}));
  EXPECT_FALSE(leadsAfter(1s, {lease("other", 2), Error{ErrorKind::Conflict, "beaten"}}));
  EXPECT_TRUE(leadsAfter(1s, {lease("other", 2), lease("me", 3)}));
  EXPECT_THAT(api.calls.back().body, HasSubstr(R"("resourceVersion":"2")"));
}

TEST_F(Election, ALeaderThatCannotRenewStopsBeforeAnotherMayStart) {
  EXPECT_TRUE(leadsAfter(0s, {Error{ErrorKind::NotFound, "none"}, lease("me", 1)}));
  EXPECT_TRUE(leadsAfter(2s, {unavailable("down")}));
  clock.advance(8s);
  EXPECT_FALSE(election.isLeader());
}

TEST(NodeWrites, KeepTaintsThatARestoredServerHoldsUnderTheSameVersion) {
  ManualClock clock;
  ScriptedApi api(clock);
  const std::string current =
      R"({"metadata":{"name":"a","resourceVersion":"7"},"spec":{"taints":[{"key":"theirs","effect":"NoExecute"}]}})";
  for (const std::string& answer : {page(current, 7), page(current, 7), current}) api.willAnswer(answer);
  const NodePatch patch{.taints = std::vector<Taint>{{"ours", "", "NoSchedule"}}};

  const auto outdated = patchNode(api, objectFrom(kindOf<Node>(), node("a", 7)).get<Node>(), patch, {});
  ASSERT_FALSE(outdated);
  EXPECT_EQ(outdated.error().kind, ErrorKind::Conflict);
  EXPECT_EQ(std::ranges::count(api.calls, "PATCH", &Call::method), 0);

  EXPECT_TRUE(patchNode(api, objectFrom(kindOf<Node>(), current).get<Node>(), patch, {}));
  EXPECT_EQ(api.calls.back().method, "PATCH");
}

TEST(Proxy, NoProxyMatchesAsKubectlDoes) {
  const char* list = "example.com, .corp,10.0.0.0/8,fd00::/8,host:6443";
  for (const char* host : {"example.com", "api.example.com", "a.corp", "10.9.9.9", "fd00::1", "host", "127.0.0.1"}) {
    EXPECT_TRUE(net::bypassesProxy({host, 6443}, list)) << host;
  }
  for (const char* host : {"badexample.com", "corp", "11.0.0.1", "fe00::1", "host"}) {
    EXPECT_FALSE(net::bypassesProxy({host, 443}, list)) << host;
  }
}

TEST(Url, IsTakenApartWithoutEchoingItsPassword) {
  const net::Url url = must(net::parseUrl("HTTPS://me:p%40ss@[FD00::1]:6443/a?b", "http"));
  EXPECT_EQ(url, (net::Url{"https", "me", "p@ss", {"fd00::1", 6443}, "/a?b"}));
  for (const char* text : {"ftp://me:secret@host", "https://me:secret@host:99999", "https://me:secret@"}) {
    const auto parsed = net::parseUrl(text, "https");
    EXPECT_FALSE(parsed);
    EXPECT_THAT(errorOf(parsed), Not(HasSubstr("secret")));
  }
}

}  // namespace
}  // namespace gpumuster::kube
