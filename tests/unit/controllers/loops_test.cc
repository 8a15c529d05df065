#include "akash/labels.h"
#include "cluster.h"
#include "cmd/node/publisher.h"
#include "controllers/label_writer.h"
#include "model/report_json.h"

namespace gpumuster::cmd {
namespace {

class Writing : public testing::Test {
 protected:
  void confirmAll() {
    for (const kube::Kind& kind : kube::allKinds()) fleet.confirm(kind.id);
  }

  void addNode(const std::string& name, const std::string& version = "1") {
    fleet.put(share(Node{.name = name, .resourceVersion = version}));
    writer.touch(name);
  }

  // Steps until there is nothing to do just now, and returns how many calls there have been.
  std::size_t settle() {
    while (writer.queue.step({}) == 0ms) {
    }
    return api.calls.size();
  }

  ManualClock clock;
  ScriptedApi api{clock};
  log::Problems problems;
  bool leads = true;
  cluster::LiveFleet fleet{clock, 1min, problems};
  controllers::ProblemBoard board;
  akash::LabelSettings settings{{.families = {.akash = true}}};
  controllers::LabelWriter writer{
      {api, clock, fleet, problems, board, [this] { return settings; }, [this](std::string_view) { return leads; }}, 1};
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
  clock.advance(1s);
  api.willAnswer(std::string("{}"));
  EXPECT_EQ(settle(), 1U);
  EXPECT_THAT(api.calls[0].body, HasSubstr(R"({"metadata":{"resourceVersion":"1","labels":{"akash.network":"true"})"));
}

TEST_F(Writing, AListThatIsRefusedHoldsUpOnlyItsFamily) {
  settings.families.nfd = true;
  for (const ObjectKind kind : kube::kindsFor(kube::Use::Fleet)) fleet.confirm(kind);
  fleet.expect(kindOf<RuleObject>());
  fleet.put(share(RuleObject{"r", "", intern("rules: [{labels: {ruled: x}}]")}));
  addNode("a");
  EXPECT_EQ(settle(), 0U);
  fleet.fail(kindOf<RuleObject>(), {ErrorKind::Denied, "forbidden"});
  writer.touch("");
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

TEST_F(Writing, AConflictThatNoNewerNodeExplainsIsAFailure) {
  confirmAll();
  addNode("a");
  for (const std::int64_t failing : {0, 1}) {
    api.willAnswer(Error{ErrorKind::Conflict, "a webhook says so"});
    settle();
    EXPECT_EQ(writer.queue.counts().failing, failing);
    clock.advance(controllers::LastWrite::kEchoTimeout);
  }
}

TEST_F(Writing, ANodeThatIsRefusedHoldsUpNoOther) {
  confirmAll();
  addNode("a");
  addNode("b");
  api.willAnswer(Error{ErrorKind::Denied, "a webhook says no"});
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

  // What a step asks for, given these answers: r for a read, w for a write and h for a heartbeat.
  std::string stepWith(const std::vector<Result<std::string>>& answers) {
    for (const auto& answer : answers) api.willAnswer(answer);
    api.calls.clear();
    wait = publisher.step({});
    std::string asked;
    for (const auto& call : api.calls)
      asked += contains(call.path, "leases") ? 'h' : call.method == "DELETE" ? 'r' : 'w';
    return asked;
  }

  [[nodiscard]] std::string stored() const {
    NodeReport written = report;
    written.heartbeatNamespace = "home";
    return encodeReportObject(written, "n1", "u", -1, {"7"});
  }

  const Error none{ErrorKind::NotFound, "none"};
  ManualClock clock;
  ScriptedApi api{clock};
  NodeReport report = reportWith({"10de:2330"});
  Publisher publisher{api, clock, {"n1"}, [] {}, 1};
  Duration wait{0};
};

TEST_F(Publishing, FailuresAreRetriedEverMoreSlowlyAndGiveNoHeartbeat) {
  std::vector<Duration> waits;
  for (int round = 0; round < 12; ++round) {
    EXPECT_EQ(stepWith({none, unavailable("down")}), "rw");
    clock.advance(waits.emplace_back(wait));
  }
  EXPECT_LE(waits.front(), 200ms);
  EXPECT_THAT(waits.back(), testing::AllOf(testing::Ge(15s), testing::Le(30s)));
  EXPECT_THAT(errorOf(publisher.readiness()), HasSubstr("down"));
}

TEST_F(Publishing, AHeartbeatFollowsOnlyAReportThatIsSeenToBeRight) {
  EXPECT_EQ(stepWith({none, stored(), stored()}), "rwh");
  clock.advance(1s);
  publisher.observe({.pci = {*report.pci, ""}});
  EXPECT_EQ(stepWith({stored(), stored()}), "rh");
  publisher.observe({.pci = {*report.pci, ""}});
  EXPECT_EQ(stepWith({encodeReportObject({}, "n1", "u", -1, {"3"}), stored(), stored()}), "rwh");
  EXPECT_THAT(api.calls[1].body, HasSubstr(R"("resourceVersion":"3")"));
}

TEST_F(Publishing, TheReportIsReadAgainEveryThirtySecondsAndAfterABreak) {
  EXPECT_EQ(stepWith({stored(), stored()}), "rh");
  EXPECT_EQ(wait, 30s);
  clock.advance(29s);
  EXPECT_EQ(stepWith({}), "");
  clock.advance(1s);
  EXPECT_EQ(stepWith({stored()}), "r");
  publisher.replace(kindOf<Node>(), {share(Node{.name = "n1", .uid = "u"})});
  EXPECT_EQ(stepWith({none, stored()}), "rw");
}

TEST_F(Publishing, ASecondDaemonWithTheSameNameCannotMakeItFlood) {
  stepWith({none, stored(), stored()});
  std::int64_t writes = 0;
  api.otherwise = [&](const kube::Call& call) {
    return call.method == "DELETE" ? Result<std::string>(none) : stored();
  };
  for (int round = 0; round < 600; ++round) {
    clock.advance(100ms);
    publisher.observe({.pci = {*report.pci, ""}});
    writes += std::ranges::count(stepWith({}), 'w');
  }
  EXPECT_THAT(writes, testing::AllOf(testing::Gt(5), testing::Lt(20)));
}

}  // namespace
}  // namespace gpumuster::cmd
