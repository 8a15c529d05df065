#include "cluster.h"
#include "labels/prune.h"

namespace gpumuster::labels {
namespace {

const std::string kPrefix(kFeaturePrefix);
const std::string kNfdLabels = "nfd.node.kubernetes.io/feature-labels";

Settings nfdWith(const char* master = "") {
  return {{.families = {.nfd = true}, .enableTaints = true},
          share(must(nfd::Settings::combine({{"m", must(nfd::ConfigFile::parse(master))}})))};
}

LabelInputs rulesOf(const std::string& rules) {
  return {.rules = {share(RuleObject{"r", "", intern("rules: " + rules)})}};
}

// A node whose feature files hold these labels.
NodeState reporting(const Labels& local, Node node = {.name = "n1"}, std::vector<std::string> unread = {}) {
  NodeState state = nodeWith(NodeReport{
      .features = FeatureSection{{StoredFeature::of("local.label", {.attributes = local})}, std::move(unread)}});
  state.node = share(std::move(node));
  return state;
}

TEST(Ownership, AnyNodeSettlesAtOnceLosesNothingThatWasNotComputedAndPrunesBackToThat) {
  forAll([] {
    const auto some = [] {
      const auto map = *rc::gen::resize(4, rc::gen::container<std::map<std::string, std::string>>(
                                               rc::gen::element<std::string>(kPrefix + "a", kPrefix + "b", "x.io/c",
                                                                             "x.io/d", "kubernetes.io/e", "x.io/-f"),
                                               rc::gen::element<std::string>("1", "", "2")));
      return Labels(map.begin(), map.end());
    };
    const Node start{.name = "n1", .labels = some(), .annotations = {{kNfdLabels, "a,x.io/c"}}};
    const Labels first = some();
    const Labels second = some();
    const NodeState end = labelled(reporting(second, *labelled(reporting(first, start), nfdWith()).node), nfdWith());
    const Plan again = Labeller().plan(end, {}, nfdWith());
    RC_ASSERT(patchFor(again, *end.node, again.changes).empty());

    const Plan pruning = planPruning(end, {}, {{.nfd = true}}).plan;
    Labels untouched = start.labels.copy();
    std::erase_if(untouched, [&](const auto& entry) {
      return entry.first != "kubernetes.io/e" && entry.first != "x.io/-f" &&
             (first.contains(entry.first) || second.contains(entry.first));
    });
    RC_ASSERT(patched(*end.node, patchFor(pruning, *end.node, pruning.changes)).labels == untouched);
  });
}

TEST(Ownership, ALabellerThatHasSeenOtherTextsDecidesAsANewOneDoes) {
  Labeller seasoned;
  forAll([&] {
    const LabelInputs inputs = rulesOf(fmt::format("[{{labels: {{n: '{}'}}}}]", *rc::gen::inRange(0, 5)));
    const Labels options{{"NO_HZ", std::to_string(*rc::gen::inRange(0, 7))}, {"BULK", std::string(9000, 'x')}};
    const NodeState state =
        nodeWith(NodeReport{.features = FeatureSection{{StoredFeature::of("kernel.config", {.attributes = options})}}});
    RC_ASSERT(seasoned.plan(state, inputs, nfdWith()).changes == Labeller().plan(state, inputs, nfdWith()).changes);
  });
}

TEST(Ownership, WhatAnUnreadSourceAFailingRuleOrADisabledFamilyGaveStays) {
  const auto rule = [](const char* text) {
    return rulesOf(fmt::format("[{{name: t, labelsTemplate: '{}', matchFeatures: [{{feature: local.label}}]}}]", text));
  };
  const Node node = *labelled(reporting({{"file", "1"}}), nfdWith(), rule("rule=1")).node;
  ASSERT_EQ(node.labels.size(), 2U);
  EXPECT_EQ(labelled(reporting({}, node, {"local.label"}), nfdWith(), rule("{{ oops }}")).node->labels, node.labels);
  EXPECT_EQ(labelled(reporting({}, node), {{.families = {.gfd = true}}}).node->annotations, node.annotations);
  EXPECT_EQ(labelled({share(node)}, nfdWith(), rule("rule=1")).node->labels, node.labels);
  EXPECT_THAT(labelled(reporting({}, node), nfdWith()).node->labels.copy(), IsEmpty());
}

TEST(Ownership, AnUndecidedRuleKeepsTheValueWithWhichItOverrodeAnother) {
  const auto rules = [](const char* text) {
    return rulesOf(
        fmt::format("[{{name: a, labels: {{tier: cpu}}}}, {{name: b, labelsTemplate: '{}', matchFeatures: [{{feature: "
                    "local.label}}]}}]",
                    text));
  };
  const Node node = *labelled(reporting({}), nfdWith(), rules("tier=gpu")).node;
  EXPECT_THAT(labelled(reporting({}, node), nfdWith(), rules("{{ oops }}")).node->labels,
              ElementsAre(Pair(kPrefix + "tier", "gpu")));
  EXPECT_THAT(labelled({share(node)}, nfdWith(), rules("tier=gpu")).node->labels,
              ElementsAre(Pair(kPrefix + "tier", "gpu")));
  EXPECT_THAT(labelled(reporting({}, node), nfdWith(), rules(" ")).node->labels,
              ElementsAre(Pair(kPrefix + "tier", "cpu")));
}

TEST(Ownership, ATemplateOverAFeatureThatWasReadInPartChangesNothingThatItGave) {
  const auto rules =
      rulesOf(R"([{labelsTemplate: "n={{ len .local.label }}\n{{ range .local.label }}has-{{ .Name }}=1\n{{ end }}",
                                  matchFeatures: [{feature: local.label, matchName: {op: Exists}}]}])");
  const Node node = *labelled(reporting({{"a", "1"}, {"b", "1"}}), nfdWith(), rules).node;
  ASSERT_EQ(node.labels.size(), 5U);
  EXPECT_EQ(labelled(reporting({{"a", "1"}}, node, {"local.label"}), nfdWith(), rules).node->labels, node.labels);
}

TEST(Ownership, NothingInheritedIsReleasedFromANodeThatHasNotReported) {
  const Node inherited{.name = "n1", .labels = {{"x.io/old", "1"}}, .annotations = {{kNfdLabels, "x.io/old"}}};
  const NodeState state = labelled(reporting({{"new", "1"}}, inherited), nfdWith());
  EXPECT_THAT(planPruning(state, {}, {{.nfd = true}, true}).plan.changes,
              ElementsAre(testing::Field(&Change::key, "x.io/old")));
  EXPECT_THAT(planPruning({state.node}, {}, {{.nfd = true}, true}).plan.changes, IsEmpty());
}

TEST(Ownership, AWorkersLabelsOutliveItsNodeFeature) {
  NodeState state{share(Node{.name = "n1"})};
  state.features = {share(NodeFeature{"nfd", "n1", "", "n1", true, {{"from-worker", "true"}}})};
  const Node node = *labelled(state, nfdWith()).node;
  EXPECT_THAT(labelled(reporting({}, node), nfdWith()).node->labels,
              ElementsAre(Pair(kPrefix + "from-worker", "true")));
}

TEST(Restrictions, DecideEachKey) {
  const Labels local{{"bare", "1"},
                     {"node-role.kubernetes.io/x", "1"},
                     {"a.profile.node.kubernetes.io/x", "1"},
                     {"sub.deny.io/x", "1"},
                     {"ok.deny.io/x", "1"},
                     {"gpumuster.dev/x", "1"},
                     {"twin", "bare"},
                     {kPrefix + "twin", "prefixed"},
                     {"skip.io/y", "1"}};
  EXPECT_EQ(labelled(reporting(local),
                     nfdWith("{denyLabelNs: ['*.deny.io'], extraLabelNs: [ok.deny.io], labelWhiteList: '^[^y]'}"))
                .node->labels,
            (Labels{{kPrefix + "bare", "1"},
                    {"a.profile.node.kubernetes.io/x", "1"},
                    {"ok.deny.io/x", "1"},
                    {kPrefix + "twin", "prefixed"}}));
  EXPECT_THAT(labelled(reporting(local), nfdWith("restrictions: {disableLabels: true}")).node->labels.copy(),
              IsEmpty());
}

TEST(Restrictions, WithoutOverwritingOnlyTrackedValuesChange) {
  const Node node{.name = "n1",
                  .labels = {{"x.io/mine", "old"}, {"x.io/theirs", "old"}},
                  .annotations = {{kNfdLabels, "x.io/mine"}}};
  const Node after = *labelled(reporting({{"x.io/mine", "new"}, {"x.io/theirs", "new"}}, node),
                               nfdWith("restrictions: {allowOverwrite: false}"))
                          .node;
  EXPECT_EQ(after.labels, (Labels{{"x.io/mine", "new"}, {"x.io/theirs", "old"}}));
  EXPECT_EQ(labelValue(after.annotations, kNfdLabels), "x.io/mine");
}

TEST(Restrictions, ARuleThatFloodsCostsNoBuiltInLabel) {
  const auto inputs = rulesOf(
      R"([{labelsTemplate: "{{ range 4000 }}n{{ . }}=1\n{{ end }}", matchFeatures: [{feature: local.label}]}])");
  const Plan plan = Labeller().plan(reporting({{"vital", "1"}}), inputs, nfdWith());
  EXPECT_NE(plan.wanted.find(Field::Label, kPrefix + "vital"), nullptr);
  EXPECT_THAT(plan.wanted.problems, ElementsAre(testing::Field(&Problem::message, HasSubstr("64 KiB"))));
}

TEST(Records, AForgedOneCannotRemoveKubernetesOwnTaints) {
  const Node node{.name = "n1",
                  .annotations = {{std::string(kOwnedAnnotation),
                                   R"({"taint":{"nfd/rule/r/x":"node.kubernetes.io/unschedulable:NoSchedule"}})"}},
                  .taints = {{"node.kubernetes.io/unschedulable", "", "NoSchedule"}}};
  EXPECT_EQ(labelled(reporting({}, node), nfdWith()).node->taints, node.taints);
}

}  // namespace
}  // namespace gpumuster::labels
