#include "nfd/engine.h"
#include "nfd/settings.h"
#include "support.h"

namespace gpumuster::nfd {
namespace {

using Kind = RuleResult::Kind;

class Rules : public testing::Test {
 protected:
  Rules() {
    features.add(StoredFeature::of(
        "os.info",
        {.attributes = Labels{{"major", "06"}, {"kernel", "v6.8.0-45-generic"}, {"name", "noble"}, {"on", "true"}}}));
    features.add(StoredFeature::of("os.modules", {.flags = Names{"nvidia", "ib_core"}}));
    features.add(StoredFeature::of("bus.cards", {.instances = std::vector<Labels>{{{"id", "a"}, {"lanes", "16"}},
                                                                                  {{"id", "b"}, {"lanes", "8"}}}}));
    features.markUnread("os.config");
  }

  // The verdict of the last rule.
  RuleResult run(const std::string& rules) {
    Engine engine(features);
    RuleResult last;
    for (const Rule& rule : must(parseRules(must(yaml::parse(rules))))) last = engine.run(rule);
    return last;
  }

  FeatureView features;
};

TEST_F(Rules, EachOpHoldsAndMisses) {
  for (const auto& [expression, kind] :
       std::vector<std::pair<std::string, Kind>>{{"name: {op: In, value: [jammy, noble]}", Kind::Matched},
                                                 {"name: Noble", Kind::Missed},
                                                 {"name: {op: NotIn, value: [jammy]}", Kind::Matched},
                                                 {"other: {op: NotIn, value: [jammy]}", Kind::Missed},
                                                 {"name: {op: InRegexp, value: [obl]}", Kind::Matched},
                                                 {"name: {op: InRegexp, value: ['(']}", Kind::Failed},
                                                 {"name: null", Kind::Matched},
                                                 {"name: {op: DoesNotExist}", Kind::Missed},
                                                 {"on: {op: IsTrue}", Kind::Matched},
                                                 {"name: {op: IsFalse}", Kind::Missed},
                                                 {"major: {op: Gt, value: 6}", Kind::Missed},
                                                 {"major: {op: Ge, value: 6}", Kind::Matched},
                                                 {"major: {op: Lt, value: 6}", Kind::Missed},
                                                 {"major: {op: Le, value: 6}", Kind::Matched},
                                                 {"major: {op: GtLt, value: [6, 9]}", Kind::Missed},
                                                 {"major: {op: GeLe, value: [6, 9]}", Kind::Matched},
                                                 {"major: {op: GtLt, value: [9, 1]}", Kind::Failed},
                                                 {"name: {op: Gt, value: 1}", Kind::Failed},
                                                 {"kernel: {op: Lt, value: '6.10', type: version}", Kind::Matched},
                                                 {"name: {op: Gt, value: 1}, on: no", Kind::Missed},
                                                 {"other: {op: Gt}", Kind::Missed},
                                                 {"other: {op: Near}", Kind::Failed}}) {
    EXPECT_EQ(run("- matchFeatures: [{feature: os.info, matchExpressions: {" + expression + "}}]").kind, kind)
        << expression;
  }
}

TEST_F(Rules, OneInstanceMustPassAllExpressionsAndTheFirstMissIsNamed) {
  const RuleResult verdict = run(R"(
- matchFeatures:
  - {feature: os.modules, matchExpressions: [nvidia]}
  - {feature: bus.cards, matchExpressions: [id=b, lanes=16]}
  - {feature: os.modules, matchExpressions: [absent]})");
  EXPECT_EQ(verdict.kind, Kind::Missed);
  EXPECT_EQ(verdict.reason, "line 4: bus.cards {id In [b], lanes In [16]}: no instance matches, of 2");
}

TEST_F(Rules, ATemplateRunsForEachMatchingAlternativeAndStaticLabelsWin) {
  const RuleResult verdict = run(R"(
- labelsTemplate: "{{ range .bus.cards }}card-{{ .id }}={{ .lanes }}\n{{ end }}"
  labels: {card-b: fixed}
  matchAny:
  - matchFeatures: [{feature: bus.cards, matchExpressions: {id: a}}]
  - matchFeatures: [{feature: bus.cards, matchExpressions: {id: c}}]
  - matchFeatures: [{feature: bus.cards, matchExpressions: {id: b}}])");
  EXPECT_THAT(verdict.labels, ElementsAre(Pair("card-a", "16"), Pair("card-b", "fixed")));
}

TEST_F(Rules, AFeatureThatCouldNotBeReadLeavesTheRuleAndThoseThatReferToItUndecided) {
  const std::string first = "- {vars: {v: '1'}, matchFeatures: [{feature: os.config, matchExpressions: [X]}]}\n";
  EXPECT_EQ(run(first).kind, Kind::Unknown);
  EXPECT_EQ(run(first + "- matchFeatures: [{feature: rule.matched, matchExpressions: [v]}]").kind, Kind::Unknown);
  EXPECT_EQ(run(first + "- matchFeatures: [{feature: rule.matched, matchExpressions: [w]}]").kind, Kind::Missed);
  EXPECT_EQ(run("- matchFeatures: [{feature: os.config}, {feature: os.absent}]").kind, Kind::Missed);
  EXPECT_EQ(run("- matchAny: [{matchFeatures: [{feature: os.config}]}, {matchFeatures: [{feature: os.info}]}]").kind,
            Kind::Matched);
}

TEST_F(Rules, WhatAnUndecidedRuleMightGiveIsNotKnownToBeAbsent) {
  const std::string unless =
      "\n- matchFeatures: [{feature: rule.matched, matchExpressions: {gpu: {op: DoesNotExist}}}]";
  EXPECT_EQ(run("- {vars: {gpu: '1'}, matchFeatures: [{feature: os.config}]}" + unless).kind, Kind::Unknown);
  EXPECT_EQ(run("- {}\n- varsTemplate: 'gpu={{ oops }}'" + unless).kind, Kind::Unknown);
  EXPECT_EQ(run("- {}\n- varsTemplate: 'disk={{ oops }}'" + unless).kind, Kind::Matched);
}

TEST(NfdConfig, KeysMatchInAnyCaseAndThoseWithoutEffectGetOneWarningEach) {
  const ConfigFile file = must(ConfigFile::parse(R"(Core:
  sleepinterval: 10ms
  labelSources: [all, -cpu, fake, gpu]
  klog: {v: 4, logDir: /x}
  noPublishFeatures: [kernel.*]
sources:
  pci: {deviceClassWhitelist: [0300], deviceLabelFields: [device, class], colour: red}
  usb: {deviceClassWhitelist: null})"));
  ASSERT_TRUE(file.worker && !file.master);
  EXPECT_EQ(file.worker->sleepInterval, 1s);
  EXPECT_THAT(file.worker->labelSources, testing::AllOf(Contains("fake"), Contains("pci"), Not(Contains("cpu"))));
  EXPECT_THAT(file.worker->pci.classPrefixes, ElementsAre("0300"));
  EXPECT_THAT(file.worker->pci.fields, ElementsAre("class", "device"));
  EXPECT_EQ(file.worker->usb.classPrefixes, WorkerConfig().usb.classPrefixes);
  EXPECT_FALSE(file.worker->publishes("kernel.config"));
  EXPECT_THAT(file.warnings,
              ElementsAre(HasSubstr("line 3: there is no source called 'gpu'"),
                          HasSubstr("line 4: core.klog has no effect"), HasSubstr("line 7: sources.pci.colour")));
}

TEST(NfdConfig, WhatWouldSilentlyMeanTheDefaultsIsRefused) {
  EXPECT_THAT(errorOf(ConfigFile::parse("kind: ConfigMap\ndata: {}")), HasSubstr("no key of nfd-worker.conf"));
  EXPECT_THAT(errorOf(ConfigFile::parse("sources: {pci: {deviceLabelFields: vendor}}")), HasSubstr("must be a list"));
  EXPECT_THAT(errorOf(ConfigFile::parse("enableTaints: maybe")), HasSubstr("true or false"));
  EXPECT_THAT(errorOf(Settings::combine({{"m.conf", must(ConfigFile::parse("labelWhiteList: '('"))}})),
              HasSubstr("m.conf: labelWhiteList"));
  EXPECT_FALSE(must(ConfigFile::parse("# all defaults\n")).worker);
}

}  // namespace
}  // namespace gpumuster::nfd
