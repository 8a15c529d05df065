#include <algorithm>
#include <array>

#include "audit/checks.h"
#include "base/text.h"
#include "ledger/accounts.h"

namespace gpumuster::audit {
namespace {

// Empty unless it is stuck.
std::string whyStuck(const PodDevices& pod, const Node& node, WallTime now) {
  constexpr std::array kHopeless{"CrashLoopBackOff",           "ImagePullBackOff", "ErrImagePull",
                                 "ErrImageNeverPull",          "InvalidImageName", "CreateContainerError",
                                 "CreateContainerConfigError", "RunContainerError"};
  // Images of tens of gigabytes are usual.
  constexpr Duration kLongestStart = 30min;
  if (pod.terminating)
    return pod.deletionDue && now - *pod.deletionDue > 1min
               ? fmt::format("it should have ended {} ago", formatDuration(now - *pod.deletionDue))
               : "";
  if (isAmong(kHopeless, cut(pod.holdUp, ":").first)) return pod.holdUp;
  if (!node.ready) return "its node is not ready";
  const bool isSlow = pod.phase == "Pending" && pod.created && now - *pod.created > kLongestStart &&
                      (!pod.holdUp.empty() || pod.initialized);
  return isSlow ? fmt::format("it has not started in {}{}{}", formatDuration(now - *pod.created),
                              pod.holdUp.empty() ? "" : ": ", pod.holdUp)
                : "";
}

void addStuck(const ledger::NodeLedger& node, WallTime now, Report& report) {
  std::map<const Pod*, std::size_t> found;
  node.forEachHolding([&](const ledger::Holding& holding, const ledger::CardAccount* card, const std::string&) {
    const std::string why = holding.pod ? whyStuck(*holding.pod->devices, node.node(), now) : "";
    if (why.empty()) return;
    const Pod& pod = *holding.pod;
    const auto [entry, isNew] = found.emplace(&pod, report.findings.size());
    if (isNew) {
      report.findings.push_back(
          {"held-by-stuck-pod",
           Severity::Warning,
           node.node().name,
           card != nullptr ? card->id : "",
           pod.namespaceName,
           pod.name,
           fmt::format("{}/{} holds GPUs and is stuck", pod.namespaceName, pod.name),
           {why},
           fmt::format("kubectl -n {} describe pod {}; then mend or delete it", pod.namespaceName, pod.name)});
    }
    report.findings[entry->second].evidence.push_back(fmt::format("it holds {} of {}",
                                                                  ledger::roundShare(holding.charge.share),
                                                                  card != nullptr ? card->id : "the node's cards"));
  });
}

// The ledger judges card by card, and a device plugin's holders are tied to none.
void addOvercommitted(const ledger::NodeLedger& node, Report& report) {
  const auto gpus = accountsOf(*node.state).gpu;
  if (gpus.capacity.isZero() || gpus.requested <= gpus.capacity) return;
  report.findings.push_back(
      {.code = "card-overcommitted",
       .node = node.node().name,
       .summary = "its pods hold more GPUs than it has",
       .evidence = {"pods hold: " + gpus.requested.text(), "the kubelet's capacity: " + gpus.capacity.text()},
       .action = "see 'gpumuster health' for a card that has gone, and delete the pod that held it"});
}

// A model that is loaded and waits for requests has no load, but it fills the memory.
bool isIdle(const CardSample& sample) {
  const auto used = sample.readings[Gauge::MemoryUsed];
  return sample.readings[Gauge::Utilization] == 0 &&
         used.value_or(0) <= sample.readings[Gauge::MemoryTotal].value_or(0) / 20;
}

void addIdle(const ledger::NodeLedger& node, Report& report) {
  const auto& samples = node.state->witnessed->cards;
  const auto add = [&](const std::string& gpu, const std::string& what, std::string evidence,
                       std::vector<std::string> pods) {
    report.findings.push_back({.code = "held-but-idle",
                               .severity = Severity::Info,
                               .node = node.node().name,
                               .gpu = gpu,
                               .summary = what + " held, and idle just now",
                               .evidence = {std::move(evidence), "held by " + nameSome(pods)},
                               .action = "if it stays so, ask the owner whether the pod is still needed",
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

void checkHolders(const Subject& subject, Report& report) {
  for (const auto& node : subject.ledger.nodes) {
    addStuck(*node, subject.now, report);
    addOvercommitted(*node, report);
    if (node->state->witnessed) addIdle(*node, report);
  }
}

}  // namespace gpumuster::audit
