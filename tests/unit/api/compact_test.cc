// The forms that save memory must behave as the plain ones do.

#include <thread>

#include "api/metrics/packed_metrics.h"
#include "base/json.h"
#include "base/metrics.h"
#include "base/pooled.h"
#include "model/label_set.h"
#include "support.h"

namespace gpumuster {
namespace {

TEST(Intern, KeepsValuesApartThatShareAHashAndForgetsTheUnused) {
  const auto one = intern(1, 0);
  std::weak_ptr<const int> two = intern(2, 0);
  EXPECT_TRUE(two.expired());
  EXPECT_EQ(intern(1, 0), one);
  EXPECT_EQ(*intern(2, 0), 2);
}

TEST(Intern, MayBeUsedByThreadsThatMakeAndDropTheSameValues) {
  const auto churn = [] {
    for (int round = 0; round < 2000; ++round) {
      const SharedText text = intern(std::to_string(round % 3));
      EXPECT_EQ(intern(std::to_string(round % 3)), text);
    }
  };
  const std::array threads{std::jthread(churn), std::jthread(churn), std::jthread(churn)};
}

TEST(Symbol, HoldsItsTextOnceAndComparesAsText) {
  const Symbol first("gpu-2");
  Symbol second = std::string("gpu-2");
  EXPECT_EQ(&first.str(), &second.str());
  EXPECT_TRUE(Symbol("gpu-10") < first && first < "gpu-3" && std::string("gpu-2") == first);
  second.clear();
  EXPECT_TRUE(second.empty() && second == Symbol("") && second.str().empty());
  EXPECT_EQ(fmt::format("{:>6}", first), " gpu-2");
}

TEST(Symbol, MayBeUsedByThreadsThatMakeCopyAndDropTheSameTexts) {
  const auto churn = [] {
    for (int round = 0; round < 2000; ++round) {
      const std::string text = std::to_string(round % 3);
      const std::vector<Symbol> copies(2, text);
      EXPECT_EQ(copies.back().str(), text);
      EXPECT_TRUE(copies.front() == Symbol(text));
    }
  };
  const std::array threads{std::jthread(churn), std::jthread(churn), std::jthread(churn)};
}

TEST(Pooled, AChangeReachesNoOtherHolder) {
  Pooled<std::string> first(std::string("same"));
  Pooled<std::string> second = first;
  EXPECT_NE(&*first, &*second);
  first.pool(7);
  second.pool(7);
  EXPECT_EQ(&*first, &*second);
  second.edit() += " no more";
  EXPECT_EQ(*first, "same");
  EXPECT_NE(first, second);
}

TEST(LabelSet, FindsAndComparesAsAMapDoes) {
  const Labels labels{{"a", "1"}, {"a/b", ""}, {"c", "1"}};
  const LabelSet set(labels);
  EXPECT_EQ(set.copy(), labels);
  EXPECT_EQ(set, LabelSet(labels));
  EXPECT_NE(set, (LabelSet{{"a", "1"}, {"a/b", ""}, {"c", "2"}}));
  EXPECT_TRUE(set.contains("a/b"));
  EXPECT_FALSE(set.contains("b") || set.contains("d"));
  EXPECT_EQ(set.lower_bound("b")->first, "c");
}

TEST(StreamedJson, IsTheTextOfTheWholeTree) {
  for (const int indent : {-1, 2}) {
    for (const Json& items : {Json::array(), Json::parse(R"([{"gpus": [], "text": "a\nb"}, [1, [2]], 3])")}) {
      Json document = {
          {"note", R"("gpus": [])"}, {"inner", {{"gpus", Json::array()}}}, {"gpus", Json::array()}, {"z", 1}};
      const auto addItems = [&](FunctionRef<void(const Json&)> add) {
        for (const Json& item : items) add(item);
      };
      const std::string streamed = toJsonText(document, indent, {{"gpus", 1, addItems}, {"z", 0, addItems}});
      document["gpus"] = document["z"] = items;
      EXPECT_EQ(streamed, toJsonText(document, indent) + '\n');
    }
  }
}

TEST(PackedMetrics, GivesBackTheTextThatItWasMadeOf) {
  MetricsText metrics;
  metrics.family("plain", "No labels.").sample(1);
  metrics.family("empty", "No samples.");
  metrics.family("odd", "Labels that look like values.").sample(1, {{"pod", "a} 2\n# HELP"}});
  metrics.sample(2, {{"pod", ""}});
  const std::string text = metrics.take();
  const api::PackedMetrics packed(text);
  std::string again;
  for (std::size_t family = 0; family < packed.families(); ++family)
    packed.appendSamples(family, again += packed.header(family));
  EXPECT_EQ(again, text);
  EXPECT_EQ(packed.headerBytes() + packed.sampleBytes(), text.size());
}

}  // namespace
}  // namespace gpumuster
