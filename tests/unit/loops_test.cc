#include "apps/controller/label_writer.h"
#include "apps/node/publisher.h"
#include "model/report_json.h"
#include "support.h"

namespace gpumuster::apps {
namespace {

class Writing : public testing::Test {
 protected:
  void confirmAll() {
    for (std::size_t kind = 0; kind < kObjectKinds; ++kind) fleet.confirm(static_cast<ObjectKind>(kind));
  }

  void addNode(const std::string& name, const std::string& version = "1") {
    fleet.put(share(Node{.name = name, .resourceVersion = version}));
    writer.touch(name);
  }

  // Steps until there is nothing to do just now, and returns how many calls there have been.
  std::size_t settle() {
    while (writer.step({}) == 0ms) {
    }
    return api.calls.size();
  }

  ManualClock clock;
  ScriptedApi api{clock};
  log::Problems problems;
  bool leads = true;
  sources::LiveFleet fleet{clock, 1min, problems, [](ObjectKind, const std::string&) {}};
  ProblemBoard board;
  labels::Settings settings{{.families = {.akash = true}}};
  LabelWriter writer{{api, clock, fleet, problems, board, [this] { return settings; }, [this] { return leads; }}, 1};
};

TEST_F(Writing, NothingIsWrittenByAStandbyOrFromAnIncompleteOrOldPicture) {
  addNode("a");
  EXPECT_EQ(settle(), 0U);
  confirmAll();
  clock.advance(61s);
  EXPECT_THAT(errorOf(fleet.readiness()), HasSubstr("nothing has been heard"));
  EXPECT_EQ(settle(), 0U);
  confirmAll();
  leads = false;
  EXPECT_EQ(settle(), 0U);
  leads = true;
  api.willAnswer(std::string("{}"));
  EXPECT_EQ(settle(), 1U);
  EXPECT_THAT(api.calls[0].body, HasSubstr(R"({"metadata":{"resourceVersion":"1","labels":{"akash.network":"true"})"));
}

TEST_F(Writing, AListThatIsRefusedHoldsUpOnlyItsFamily) {
  settings.families.nfd = true;
  for (const ObjectKind kind : kFleetKinds) fleet.confirm(kind);
  fleet.expect(ObjectKind::Rules);
  fleet.put(share(RuleObject{"r", "", intern("rules: [{labels: {ruled: x}}]")}));
  addNode("a");
  EXPECT_EQ(settle(), 0U);
  fleet.fail(ObjectKind::Rules, {ErrorKind::Denied, "forbidden"});
  api.willAnswer(std::string("{}"));
  EXPECT_EQ(settle(), 1U);
  EXPECT_THAT(api.calls[0].body, Not(HasSubstr("ruled")));
}

TEST_F(Writing, AfterAConflictItWaitsForTheNewerNode) {
  confirmAll();
  addNode("a");
  api.willAnswer(Error{ErrorKind::Conflict, "changed"});
  EXPECT_EQ(settle(), 1U);
  writer.touch("a");
  EXPECT_EQ(settle(), 1U);
  addNode("a", "2");
  api.willAnswer(std::string("{}"));
  EXPECT_EQ(settle(), 2U);
}

TEST_F(Writing, ANodeThatIsRefusedHoldsUpNoOther) {
  confirmAll();
  addNode("a");
  addNode("b");
  api.willAnswer(Error{ErrorKind::Denied, R"(nodes "a" is forbidden by a policy)"});
  api.willAnswer(std::string("{}"));
  EXPECT_EQ(settle(), 2U);
  clock.advance(1s);
  api.willAnswer(std::string("{}"));
  EXPECT_EQ(settle(), 3U);
  EXPECT_THAT(api.calls[2].path, HasSubstr("/nodes/a?"));
}

class Publishing : public testing::Test {
 protected:
  Publishing() {
    publisher.put(share(Node{.name = "n1", .uid = "u"}));
    publisher.observe({.pci = {*report.pci, ""}});
  }

  ManualClock clock;
  ScriptedApi api{clock};
  NodeReport report = reportWith({"10de:2330"});
  Publisher publisher{api, clock, {"n1"}, [] {}, 1};
};

TEST_F(Publishing, FailuresAreRetriedEverMoreSlowlyAndGiveNoHeartbeat) {
  publisher.replace(ObjectKind::Report, {});
  std::vector<Duration> waits;
  for (int round = 0; round < 12; ++round) {
    api.willAnswer(unavailable("down"));
    clock.advance(waits.emplace_back(publisher.step({})));
    EXPECT_THAT(api.calls.back().path, HasSubstr("nodereports"));
  }
  EXPECT_LE(waits.front(), 200ms);
  EXPECT_THAT(waits.back(), testing::AllOf(testing::Ge(15s), testing::Le(30s)));
  EXPECT_THAT(errorOf(publisher.readiness()), HasSubstr("down"));
}

TEST_F(Publishing, AWriteThatTheWatchNeverShowsIsMadeAgain) {
  publisher.replace(ObjectKind::Report, {});
  for (int call = 0; call < 3; ++call) api.willAnswer(encodeReportObject(report, "n1", "u"));
  const auto callsAfter = [&](Duration pause) {
    clock.advance(pause);
    publisher.step({});
    return api.calls.size();
  };
  EXPECT_EQ(callsAfter(0s), 2U) << "the report and its heartbeat";
  EXPECT_EQ(callsAfter(30s), 2U);
  EXPECT_EQ(callsAfter(40s), 3U);
  EXPECT_THAT(api.calls.back().path, HasSubstr("nodereports"));
}

TEST_F(Publishing, AReportThatIsDeletedBeforeItsWriteIsAnsweredIsWrittenAgain) {
  publisher.replace(ObjectKind::Report, {});
  for (int call = 0; call < 3; ++call) api.willAnswer(encodeReportObject(report, "n1", "u"));
  api.meanwhile = [&] { publisher.erase(ObjectKind::Report, "n1"); };
  clock.advance(publisher.step({}));
  publisher.step({});
  ASSERT_EQ(api.calls.size(), 3U);
  EXPECT_THAT(api.calls.back().path, HasSubstr("nodereports"));
}

TEST_F(Publishing, ASecondDaemonWithTheSameNameCannotMakeItFlood) {
  for (int round = 0; round < 600; ++round) {
    publisher.replace(ObjectKind::Report, {});
    api.willAnswer(encodeReportObject(report, "n1", "u"));
    api.willAnswer(encodeReportObject(report, "n1", "u"));
    publisher.step({});
    clock.advance(100ms);
  }
  EXPECT_THAT(api.calls.size(), testing::AllOf(testing::Gt(5U), testing::Lt(20U)));
}

}  // namespace
}  // namespace gpumuster::apps
