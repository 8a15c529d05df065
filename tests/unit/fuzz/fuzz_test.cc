// Runs each libFuzzer target without libFuzzer. The seeds named found-* are inputs that once made one fail.

#include <filesystem>
#include <random>

#include "base/files.h"
#include "support.h"
#include "targets.h"

namespace gpumuster::fuzz {

void PrintTo(const Target& target, std::ostream* out) { *out << target.name; }

namespace {

std::set<std::string> seedNamesIn(std::string_view folder) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(fmt::format("{}/{}", FUZZ_SEEDS_DIR, folder)))
    names.insert(entry.path().filename());
  return names;
}

TEST(FuzzTargets, AreTheFoldersOfSeeds) {
  std::set<std::string> names;
  for (const Target& target : kTargets) names.emplace(target.name);
  EXPECT_EQ(names, seedNamesIn(""));
}

class FuzzTarget : public testing::TestWithParam<Target> {};

TEST_P(FuzzTarget, SurvivesItsSeedsWithPiecesCutAndMoved) {
  std::mt19937 random(1);
  for (const std::string& name : seedNamesIn(GetParam().name)) {
    const std::string seed = must(readFile(fmt::format("{}/{}/{}", FUZZ_SEEDS_DIR, GetParam().name, name)));
    EXPECT_NO_THROW(GetParam().run(seed)) << name;
    for (int round = 0; round < 40 && !name.starts_with("found-"); ++round) {
      const std::size_t from = random() % seed.size();
      const std::string spare = round % 3 == 0 ? "\x1b[2J\xff" : seed.substr(from, random() % 8);
      const std::size_t at = random() % seed.size();
      const std::string text = std::string(seed).replace(at, random() % 8, spare);
      EXPECT_NO_THROW(GetParam().run(text)) << text;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, FuzzTarget, testing::ValuesIn(kTargets),
                         [](const auto& one) { return std::string(one.param.name); });

}  // namespace
}  // namespace gpumuster::fuzz
