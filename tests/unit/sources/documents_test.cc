#include "api/output/table.h"
#include "base/json.h"
#include "base/json_splitter.h"
#include "base/yaml.h"
#include "sources/saved_files.h"
#include "support.h"

namespace gpumuster {
namespace {

std::vector<std::string> splitInPieces(std::string_view stream, std::size_t size) {
  std::vector<std::string> texts;
  const auto keep = [&](std::string_view text) -> Result<> {
    texts.emplace_back(text);
    return {};
  };
  json::Splitter splitter(keep, keep);
  for (std::size_t at = 0; at < stream.size(); at += size) must(splitter.feed(stream.substr(at, size)));
  must(splitter.finish());
  return texts;
}

TEST(JsonSplitter, GivesTheSameTextsHoweverTheStreamIsCut) {
  const std::string stream = R"({"x":["}"],"items" : [{"a":"\\\"}"}, {"items":[1]}],"kind":"List"} {"b":"\\"})";
  for (std::size_t size = 1; size <= stream.size(); ++size) {
    EXPECT_THAT(splitInPieces(stream, size), ElementsAre(R"({"a":"\\\"}"})", R"({"items":[1]})",
                                                         R"({"x":["}"],"items" : [],"kind":"List"})", R"({"b":"\\"})"));
  }
}

TEST(Yaml, ResolvesAliasesAndMergeKeys) {
  EXPECT_EQ(must(yaml::parse("a: &a {x: 1, y: '2'}\r\nb: {<<: *a, x: ~}\r\n")).toJson(),
            R"({"a":{"x":1,"y":"2"},"b":{"x":null,"y":"2"}})");
}

TEST(Yaml, ErrorsNameTheLineAndTheCause) {
  EXPECT_EQ(errorOf(yaml::parse("a: 1\nb: 2\na: 3")), "line 3: the key 'a' appears twice");
  EXPECT_THAT(errorOf(yaml::parse("a:\n\tb: 1")), HasSubstr("not tabs"));
  EXPECT_THAT(errorOf(yaml::parse("a: *b")), HasSubstr("no anchor &b"));
  EXPECT_THAT(errorOf(yaml::parse(std::string(5000, '['))), HasSubstr("100 levels"));
  std::string bomb = "a0: &a0 " + std::string(100000, 'x') + "\n";
  for (int i = 1; i < 40; ++i) bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(errorOf(yaml::parse(bomb)), HasSubstr("aliases expand"));
}

TEST(Yaml, WhatIsWrittenReadsBackTheSame) {
  const std::vector<std::string> pieces{"a",  "no", "1", ": ",     " #",     "\n",     "\"",     "\\",   "-",
                                        "\t", " ",  "~", "\u00e9", "\u0085", "\u2028", "\ufeff", "\x7f", "\uffff"};
  forAll([&] {
    const auto text = [&] {
      std::string joined;
      for (const auto& spare :
           *rc::gen::resize(4, rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces))))
        joined += spare;
      return joined;
    };
    const Json document = {{"k" + text(), {text(), {{"inner", text()}, {"none", nullptr}}, Json::array(), 7}}};
    RC_ASSERT(Json::parse(must(yaml::parse(toYamlText(document))).toJson()) == document);
  });
}

std::vector<std::string> keysIn(std::string_view text) {
  std::vector<std::string> keys;
  for (const auto& object : must(sources::parseSavedObjects(text)).objects) keys.push_back(object.key());
  return keys;
}

TEST(Yaml, ReadsJsonsPairedEscapes) {
  EXPECT_EQ(must(yaml::parse(R"({"a": "\ud83d\ude00 \\ud83d \u00e9"})"))["a"].text, "\U0001F600 \\ud83d \u00e9");
  EXPECT_EQ(must(yaml::parse("{\"a\": \"\x7f\u0085\u009f\ufffe\u00e9\"}"))["a"].text, "\x7f\u0085\u009f\ufffe\u00e9");
}

TEST(SavedFiles, ReadsListsSingleObjectsAndStreamsAlike) {
  for (const char* text : {
           R"({"items":[{"metadata":{"name":"a"}},{"metadata":{"name":"b"}}],"kind":"NodeList"})",
           R"([{"kind":"Node","metadata":{"name":"a"}},{"kind":"Node","metadata":{"name":"b"}}])",
           R"({"kind":"Node","metadata":{"name":"a"}} {"kind":"Node","metadata":{"name":"b"}})",
           "---\n{kind: Node, metadata: {name: a}}\n---\nkind: Node\nmetadata: {name: b}\n---\nkind: Secret\n",
           ("kind: List\nitems:\n- {kind: Node, metadata: {name: a}}\n- {kind: Node, metadata: {name: b}}\n"
            "- {apiVersion: longhorn.io/v1beta2, kind: Node, metadata: {name: c}}\n"),
       }) {
    EXPECT_THAT(keysIn(text), ElementsAre("a", "b")) << text;
  }
}

TEST(SavedFiles, OneBadObjectCostsOneObject) {
  const auto saved = must(sources::parseSavedObjects(
      "kind: Node\nmetadata: {name: a}\nstatus: {capacity: {cpu: many}}\n---\nkind: Node\nmetadata: {name: b}\n"));
  EXPECT_EQ(saved.objects.size(), 1U);
  EXPECT_THAT(saved.skipped, ElementsAre(HasSubstr("line 1: Node a: status.capacity.cpu: 'many' is not a quantity")));
}

TEST(SavedFiles, APartOfAListIsRefused) {
  for (const char* text : {R"({"kind":"NodeList","metadata":{"continue":"x"},"items":[]})", R"({"items":[{"kind":"No)",
                           "apiVersion: v1\nitems:\n- {kind: Node, metadata: {name: a}}\n"}) {
    EXPECT_THAT(errorOf(sources::parseSavedObjects(text)), HasSubstr("truncated")) << text;
  }
}

TEST(Table, WhatTenantsWroteStaysText) {
  const api::Table table{{"A", "B"}, {{"=cmd(\"x\",1)", "<b>|\x1b"}, {"", "\u00e9"}}};
  EXPECT_EQ(table.csv(), "A,B\n\"'=cmd(\"\"x\"\",1)\",<b>|?\n,\u00e9\n");
  EXPECT_THAT(table.markdown(), HasSubstr("| \\<b\\>\\|? |\n"));
  EXPECT_EQ(table.text(), "A            B\n=cmd(\"x\",1)  <b>|?\n-            \u00e9\n");
}

}  // namespace
}  // namespace gpumuster
