#include <CLI/CLI.hpp>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <thread>

#include "world.h"

namespace gpumuster::simulation {
namespace {

struct Tally {
  std::mutex mutex;
  std::uint64_t runs = 0;
  std::uint64_t failures = 0;
  std::map<Duration, std::uint64_t> timesToHeal;
  std::map<std::string, std::int64_t> faults;

  void add(std::uint64_t seed, const Outcome& outcome) {
    const std::scoped_lock lock(mutex);
    ++runs;
    for (const auto& [fault, count] : outcome.faults) faults[fault] += count;
    if (outcome.failure.empty()) return void(++timesToHeal[outcome.timeToHeal]);
    ++failures;
    std::puts(fmt::format("seed {} fails {}", seed, outcome.failure).c_str());
  }

  void print(Duration bound) const {
    for (const auto& [fault, count] : faults) std::puts(fmt::format("{:>10} x {}", count, fault).c_str());
    Duration median{0};
    Duration longest{0};
    std::uint64_t counted = 0;
    for (const auto& [time, count] : timesToHeal) {
      if (std::exchange(counted, counted + count) <= (runs - failures) / 2) median = time;
      longest = time;
    }
    std::puts(fmt::format(
                  "{} of {} seeds failed. The others healed within {} s, half of them within {} s; the bound is {} s.",
                  failures, runs, longest / 1s, median / 1s, bound / 1s)
                  .c_str());
  }
};

// Every hundredth seed runs twice, to show that a seed decides everything.
Outcome runRepeatably(Outcome (*runOne)(std::uint64_t, bool), std::uint64_t seed) {
  Outcome outcome = runOne(seed, false);
  if (seed % 100 == 0 && runOne(seed, false).digest != outcome.digest) outcome.failure = "to repeat itself";
  return outcome;
}

int simulate(int argc, char** argv) {
  CLI::App app("Runs gpumuster's loops against a simulated cluster with faults. Exits with 1 if a check fails.",
               "scripts/simulate");
  std::uint64_t seeds = 500;
  std::uint64_t first = 0;
  std::uint64_t mostFailures = 10;
  std::optional<std::uint64_t> replayed;
  unsigned jobs = std::max(std::thread::hardware_concurrency(), 1U);
  app.add_option("--seeds", seeds, "How many to run")->capture_default_str();
  app.add_option("--first", first, "The first of them")->capture_default_str();
  app.add_option("--max-failures", mostFailures, "Stop after so many")
      ->capture_default_str()
      ->check(CLI::PositiveNumber);
  app.add_option("--jobs", jobs, "How many at once")->capture_default_str()->check(CLI::Range(1, 1024));
  app.add_option("--replay", replayed, "Run this seed alone, and print all that happens");
  bool isOfRepair = false;
  app.add_flag("--repair", isOfRepair, "Simulate repairs, in place of labels");
  CLI11_PARSE(app, argc, argv);
  const auto runOne = isOfRepair ? runRepairs : run;

  Tally tally;
  if (replayed) {
    tally.add(*replayed, runOne(*replayed, true));
  } else {
    std::atomic<std::uint64_t> next = first;
    std::vector<std::jthread> threads;
    while (threads.size() < jobs) {
      threads.emplace_back([&] {
        for (std::uint64_t seed = next++; seed < first + seeds; seed = next++) {
          tally.add(seed, runRepeatably(runOne, seed));
          if (const std::scoped_lock lock(tally.mutex); tally.failures >= mostFailures) return;
        }
      });
    }
  }
  tally.print(isOfRepair ? kRestingBound : kHealingBound);
  return tally.failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace gpumuster::simulation

// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int argc, char** argv) { return gpumuster::simulation::simulate(argc, argv); }
