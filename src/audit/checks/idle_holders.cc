#include <algorithm>

#include "audit/check.h"
#include "base/text.h"

namespace gpumuster::audit {
namespace {

constexpr FindingCode kHeldButIdle{
    .name = "held-but-idle",
    .severity = Severity::Info,
    .when = "A card is held, and at the moment of the reading has no load and at most 5 % of its memory in use.",
    .action = "if it stays so, ask the owner whether the pod is still needed"};

// A model that is loaded and waits for requests has no load, but it fills the memory.
bool isIdle(const CardSample& sample) {
  const auto used = sample.readings[Gauge::MemoryUsed];
  return sample.readings[Gauge::Utilization] == 0 &&
         used.value_or(0) <= sample.readings[Gauge::MemoryTotal].value_or(0) / 20;
}

void findIdleHolders(const Subject& /*subject*/, const ledger::NodeLedger& node, Report& report) {
  const auto& samples = node.state->external->cards;
  const auto add = [&](const std::string& gpu, const std::string& what, std::string evidence,
                       std::vector<std::string> pods) {
    report.raise(kHeldButIdle, {.node = node.node().name,
                                .gpu = gpu,
                                .summary = what + " held, and idle just now",
                                .evidence = {std::move(evidence), "held by " + nameSome(pods)},
                                .pods = std::move(pods)});
  };
  double idleAndUnclaimed = 0;
  double unclaimed = 0;
  for (const ledger::CardAccount& account : node.cards) {
    const auto sample =
        std::ranges::find_if(samples, [&](const CardSample& one) { return one.id.matches(account.card.id()); });
    const bool idles = sample != samples.end() && isIdle(*sample);
    std::vector<std::string> pods = idles ? sample->pods : std::vector<std::string>();
    for (const ledger::Holding& holding : account.holdings) {
      const std::string name = objectKey(holding.namespaceName(), holding.podName());
      if (holding.pod && !isAmong(pods, name)) pods.push_back(name);
    }
    if (pods.empty() && (sample == samples.end() || sample->pods.empty())) ++(idles ? idleAndUnclaimed : unclaimed);
    if (idles && !pods.empty()) add(account.id, "the card is", "no load, and next to no memory in use", pods);
  }
  std::vector<std::string> pods;
  double held = 0;
  for (const ledger::Unplaced& one : node.unplaced) {
    const std::string name = objectKey(one.holding.namespaceName(), one.holding.podName());
    if (std::ranges::any_of(samples, [&](const CardSample& sample) { return isAmong(sample.pods, name); })) continue;
    pods.push_back(name);
    held += one.holding.charge.share;
  }
  if (idleAndUnclaimed > 0 && held >= unclaimed + 1)
    add("", "some of its cards are",
        fmt::format("pods hold {} cards, and at most {} are in use", ledger::roundShare(held), unclaimed), pods);
}

}  // namespace

Check idleHoldersCheck() {
  return {.title = "Idle holders",
          .codes = {kHeldButIdle},
          .appliesTo = [](const ledger::NodeLedger& one) { return one.state->external != nullptr; },
          .onNode = findIdleHolders};
}

}  // namespace gpumuster::audit
