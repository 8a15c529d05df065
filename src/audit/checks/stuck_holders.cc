#include <array>
#include <map>

#include "audit/check.h"
#include "base/text.h"

namespace gpumuster::audit {
namespace {

constexpr FindingCode kHeldByStuckPod{.name = "held-by-stuck-pod",
                                      .when =
                                          "A pod holds GPUs, and its container cannot start, it has been Pending for "
                                          "30 minutes, it is a minute past its grace period, or its node is not ready.",
                                      .remedy = Remedy::RestartApplication};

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

void findStuckHolders(const Subject& subject, const ledger::NodeLedger& node, Report& report) {
  std::map<const Pod*, std::size_t> found;
  node.forEachHolding([&](const ledger::Holding& holding, const ledger::CardAccount* card, const std::string&) {
    const std::string why = holding.pod ? whyStuck(*holding.pod->devices, node.node(), subject.now) : "";
    if (why.empty()) return;
    const Pod& pod = *holding.pod;
    const auto [entry, isNew] = found.emplace(&pod, report.findings.size());
    if (isNew) {
      report.raise(
          kHeldByStuckPod,
          {.node = node.node().name,
           .gpu = card != nullptr ? card->id : "",
           .namespaceName = pod.namespaceName,
           .pod = pod.name,
           .summary = fmt::format("{}/{} holds GPUs and is stuck", pod.namespaceName, pod.name),
           .evidence = {why},
           .action = fmt::format("kubectl -n {} describe pod {}; then fix or delete it", pod.namespaceName, pod.name)});
    }
    report.findings[entry->second].evidence.push_back(fmt::format("it holds {} of {}",
                                                                  ledger::roundShare(holding.charge.share),
                                                                  card != nullptr ? card->id : "the node's cards"));
  });
}

}  // namespace

Check stuckHoldersCheck() { return {.title = "Stuck holders", .codes = {kHeldByStuckPod}, .onNode = findStuckHolders}; }

}  // namespace gpumuster::audit
