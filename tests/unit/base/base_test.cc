#include "base/backoff.h"
#include "base/files.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "support.h"

namespace gpumuster {
namespace {

using namespace std::string_literals;

TEST(Quantity, ReadsEveryKubernetesForm) {
  for (const auto& [text, exact] : {std::pair{"8", "8"},
                                    {"3720m", "3720m"},
                                    {"1.5", "1500m"},
                                    {"1.5Gi", "1610612736"},
                                    {"100G", "100000000000"},
                                    {"12e3", "12000"},
                                    {"1E-3", "1m"},
                                    {".5", "500m"},
                                    {"+2k", "2000"},
                                    {"0.0000000001", "1n"},
                                    {"-1", "-1"}}) {
    EXPECT_EQ(quantity(text).text(), exact) << text;
  }
}

TEST(Quantity, RefusesWhatKubernetesRefuses) {
  for (const char* text : {"", "Gi", "1GB", "1gi", "1.2.3", "1 Gi", "1e", "0x10", "--1"}) {
    EXPECT_THAT(errorOf(Quantity::parse(text)), HasSubstr("is not a quantity")) << text;
  }
}

TEST(Quantity, SaturatesAndNeverWraps) {
  const Quantity huge = quantity("1e999999999");
  EXPECT_EQ((huge + huge).whole(), INT64_MAX);
  EXPECT_EQ(huge.milli(), INT64_MAX);
  EXPECT_EQ((Quantity() - huge - huge).whole(), -INT64_MAX);
}

TEST(Quantity, ReadsBackItsOwnText) {
  forAll([](std::int32_t amount, unsigned suffix) {
    const Quantity value = quantity(fmt::format("{}{}", amount, std::array{"n", "m", "", "Ki", "T"}.at(suffix % 5)));
    RC_ASSERT(quantity(value.text()) == value);
  });
}

TEST(Text, PrintableDisarmsTerminalsAndCutsBetweenCharacters) {
  EXPECT_EQ(printable("a\x1b[2J\n\xff\xe2\x80\xae"), "a?[2J???");
  EXPECT_EQ(printable("a\u00e9\u00e9", 4), "a\u00e9");
}

TEST(Time, ReadsDurationsAndTimestamps) {
  EXPECT_EQ(must(parseDuration("1m30.5s")), 90500ms);
  for (const char* text : {"", "60", "-1s", "1y", "0s", "9999d"}) EXPECT_FALSE(parseDuration(text)) << text;
  EXPECT_EQ(formatTimestamp(parseTimestamp("2026-01-02T05:04:05.25+02:00").value()), "2026-01-02T03:04:05.250000Z");
  EXPECT_FALSE(parseTimestamp("2026-01-02 03:04:05"));
}

TEST(Backoff, DoublesUpToItsCapWithJitterAndHonoursRetryAfter) {
  Backoff backoff(1s, 8s, 1);
  for (const Duration longest : {1s, 2s, 4s, 8s, 8s}) {
    EXPECT_THAT(backoff.next(), testing::AllOf(testing::Ge(longest / 2), testing::Le(longest)));
  }
  backoff.reset();
  EXPECT_LE(backoff.next(), 1s);
  EXPECT_GE(backoff.after({ErrorKind::Throttled, "", 30s}), 30s);
  EXPECT_NE(Backoff(1h, 1h, 1).next(), Backoff(1h, 1h, 2).next());
}

TEST(Files, SavedTextReadsAlikeInEveryEncoding) {
  for (const std::string& bytes : {"a:\u00e9"s,
                                   "\xef\xbb\xbf"
                                   "a:\u00e9"s,
                                   "\xff\xfe"
                                   "a\0:\0\xe9\0"s,
                                   "\xfe\xff\0a\0:\0\xe9"s}) {
    EXPECT_EQ(must(decodeSavedText(bytes)), "a:\u00e9");
  }
  EXPECT_THAT(errorOf(decodeSavedText("\xff\xfe"
                                      "a\0:"s)),
              HasSubstr("truncated"));
}

TEST(Files, GzipIsBoundedAndCheckedForTruncation) {
  const std::string packed =
      must(SubprocessRunner().run({{"sh", "-c", "yes | head -c 100000 | gzip"}}, Deadline::after(1min))).output;
  EXPECT_EQ(must(decodeSavedText(packed + packed)).size(), 200000U);
  EXPECT_THAT(errorOf(decodeSavedText(packed, 1024)), HasSubstr("limit of 1KiB"));
  EXPECT_THAT(errorOf(decodeSavedText(packed.substr(0, 40))), HasSubstr("truncated"));
}

TEST(Subprocess, SaysHowAChildEnded) {
  SubprocessRunner runner;
  const auto run = [&](const char* script, Duration timeout = 1min) {
    return must(runner.run({{"sh", "-c", script}, {"WORD=hello"}}, Deadline::after(timeout)));
  };
  const CommandResult failed = run("echo $WORD; echo oops >&2; exit 2");
  EXPECT_EQ(failed.output + failed.errorOutput + failed.failure, "hello\noops\nexited with status 2");
  EXPECT_TRUE(run("sleep 1000", 20ms).timedOut);
  EXPECT_EQ(run("yes").failure, "printed more than 4 MiB");
  EXPECT_THAT(errorOf(runner.run({{"/no/such/program"}}, Deadline::after(1min))), HasSubstr("No such file"));
}

}  // namespace
}  // namespace gpumuster
