#include "ledger/node_index.h"

#include "support.h"

namespace gpumuster {
namespace {

std::string someLabelKey() { return fmt::format("k{}", *rc::gen::inRange(0, 60)); }
std::string someLabelValue() { return *rc::gen::element<std::string>("", "a", "n1", "-1", "2", "02", "7"); }

std::vector<NodeRequirement> someRequirements(int most) {
  std::vector<NodeRequirement> requirements(static_cast<std::size_t>(*rc::gen::inRange(0, most + 1)));
  for (NodeRequirement& one : requirements) {
    one = {someLabelKey(), static_cast<NodeRequirement::Operator>(*rc::gen::inRange(0, 6))};
    one.isField = *rc::gen::inRange(0, 10) == 0;
    if (one.op <= NodeRequirement::Operator::NotIn) one.values = {someLabelValue(), someLabelValue()};
    if (one.op >= NodeRequirement::Operator::Gt) one.values = {std::to_string(*rc::gen::inRange(-2, 9))};
  }
  return requirements;
}

TEST(NodeIndex, AgreesWithMatchingEachNodeAlone) {
  forAll([] {
    std::vector<Node> nodes(static_cast<std::size_t>(*rc::gen::element(0, 1, 64, 70)));
    std::vector<const Node*> pointers;
    for (Node& node : nodes) {
      Labels labels;
      for (int count = 0; count < 8; ++count) labels[someLabelKey()] = someLabelValue();
      node = {.name = fmt::format("n{}", pointers.size()), .labels = labels};
      pointers.push_back(&node);
    }
    std::vector<NodeSelector> selectors(40);
    ledger::NodeIndex index(pointers);
    for (NodeSelector& selector : selectors) {
      selector.labels = someRequirements(1);
      for (int terms = *rc::gen::inRange(0, 3); terms > 0; --terms) selector.terms.push_back(someRequirements(2));
      std::vector<bool> expected;
      for (const Node& node : nodes) expected.push_back(selector.matches(node));
      RC_ASSERT(index.matches(selector) == expected);
    }
  });
}

TEST(PodPlacement, ToleratesWhatItsListOfTolerationsDoes) {
  forAll([] {
    std::vector<std::string> written;
    for (int count = *rc::gen::inRange(0, 4); count > 0; --count) {
      written.push_back(fmt::format(
          "{{{}, effect: '{}'}}",
          *rc::gen::element<std::string>("operator: Exists", "key: a, operator: Exists", "key: a", "key: b, value: x"),
          *rc::gen::element<std::string>("", "NoSchedule", "NoExecute")));
    }
    const auto placement =
        must(PodPlacement::ofPodSpec(must(yaml::parse("tolerations: [" + join(written, ",") + ']'))));
    for (const Taint& taint :
         {Taint{"a", "", "NoSchedule"}, Taint{"a", "x", "NoExecute"}, Taint{"b", "x", "NoExecute"}})
      RC_ASSERT(placement.tolerates(taint) == isTolerated(taint, placement.tolerations));
  });
}

TEST(Resources, AreSortedAndTheLastOfANameStands) {
  EXPECT_EQ(Resources::of({{"b", quantity("1")}, {"a", quantity("2")}, {"b", quantity("3")}}),
            resources({{"a", "2"}, {"b", "3"}}));
}

}  // namespace
}  // namespace gpumuster
