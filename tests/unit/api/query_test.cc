#include "api/query.h"

#include "api/http/json_reply.h"
#include "sharing.h"

namespace gpumuster::api {
namespace {

using testing::HasSubstr;

Backend oneNode() {
  return backendOf({SharingCluster().volcanoNode("n", 2).store.fleet(), share(akash::Settings()), "a test"});
}

TEST(Query, EveryViewOfOneNodeRefusesANodeThatDoesNotExist) {
  for (const View& view : allViews()) {
    if (view.example.empty() || view.readsHistory({}) || std::ranges::any_of(view.parameters, &Parameter::isRequired) ||
        std::ranges::count(view.parameters, "node", &Parameter::name) == 0)
      continue;
    EXPECT_TRUE(ask(view, {{"node", "n"}}, permitAll, oneNode())) << view.name;
    EXPECT_THAT(errorOf(ask(view, {{"node", "typo"}}, permitAll, oneNode())), HasSubstr("no node typo")) << view.name;
  }
}

TEST(Query, ArgumentsAreCheckedAndGetTheirDefaults) {
  const View& usage = viewNamed("usage");
  EXPECT_EQ(must(admit(usage, {}, permitAll, {}))["by"], "model");
  EXPECT_THAT(errorOf(ask(usage, {{"by", "colour"}}, permitAll, oneNode())), HasSubstr("model, namespace, node"));
  EXPECT_THAT(errorOf(admit(usage, {{"nod", "n"}}, permitAll, {})), HasSubstr("'nod'"));
  EXPECT_THAT(errorOf(admit(viewNamed("fit"), {}, permitAll, {})), HasSubstr("'workload'"));
}

TEST(Query, WhoeverMayOnlyEnterAPodSeesNothingOfTheFleet) {
  const Permit onlyExec = [](const kube::Permission& asked) {
    return asked.verb == "list" ? Error{ErrorKind::Denied, "forbidden"} : Result<>();
  };
  for (const View& view : allViews()) {
    const auto request = admit(view, {{"namespace", "a"}, {"pod", "b"}}, onlyExec, oneNode());
    ASSERT_EQ(request.has_value(), view.name == "inspect");
    EXPECT_EQ(request ? errorOf(request->context()) : errorOf(request), "forbidden");
  }
}

TEST(JsonReply, ALargeAnswerIsHeldCompressedAndSentWhole) {
  const Answer answer{[](Sink& sink) {
    sink.open('[');
    for (int item = 0; item < 100'000; ++item) sink.text(fmt::format("{:60} \"caf\u00e9\"", item));
    sink.close(']');
  }};
  const net::Reply reply = jsonReply(answer, true);
  EXPECT_LT(reply.more.heldBytes * 5, reply.more.bytes);
  std::string more;
  while (more.size() < reply.more.bytes) reply.more.appendNext(more);
  EXPECT_TRUE(reply.body + more == toJsonText(treeOf(answer.write), 2) + '\n');
}

}  // namespace
}  // namespace gpumuster::api
