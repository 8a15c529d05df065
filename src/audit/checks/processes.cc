#include <algorithm>

#include "audit/check.h"
#include "base/text.h"
#include "usage/present_use.h"

namespace gpumuster::audit {
namespace {

constexpr FindingCode kUseWithoutGrant{
    .name = "use-without-grant",
    .when = "A pod has a process on a card that it was not given.",
    .action =
        "have the pod request a GPU; a privileged one, or one with NVIDIA_VISIBLE_DEVICES=all, reaches every card"};
constexpr FindingCode kBeyondMemoryShare{
    .name = "beyond-memory-share",
    .when = "A pod that holds a part of a card uses more than 5 % and 256 MiB beyond that part of its memory.",
    .action = "give the pod a larger share or limit what it allocates, before its neighbours run out of memory"};
constexpr const char* kInput = "processes";
constexpr const char* kWhyUnknown =
    "the processes of one or more cards are not known; that takes gpumuster-node with hostPID, and its metrics from "
    "--prometheus or a saved scrape";

// A daemon leaves out each card whose processes it cannot list.
bool coversEveryCard(std::span<const CardUse> uses, const ledger::NodeLedger& node) {
  return std::ranges::all_of(node.cards, [&](const ledger::CardAccount& one) {
    return std::ranges::any_of(uses, [id = one.card.id()](const CardUse& use) { return id.goesBy(use.gpu); });
  });
}

// The server of MPS works for its clients, and is run by a DaemonSet that requests nothing.
bool servesMps(const usage::PresentUse& use) {
  return use.card->scheme == ledger::Scheme::Mps && use.pod->mobility &&
         use.pod->mobility->maker == PodMobility::Maker::DaemonSet;
}

void findMisuse(const Subject& subject, const ledger::NodeLedger& node, Report& report) {
  const auto& useByNode = subject.fleet.externalHealth->useByNode;
  const auto found = useByNode.find(node.node().name);
  const auto uses = found == useByNode.end() ? std::span<const CardUse>() : found->second;
  if (!coversEveryCard(uses, node)) report.leaveOpen({kInput, kWhyUnknown}, node.node().name);
  if (uses.empty()) return;
  std::map<std::pair<std::string, std::string>, usage::PresentUse> byPod;
  for (const usage::PresentUse& use : usage::presentUseOn(node, *subject.fleet.externalHealth)) {
    if (!use.pod || use.card == nullptr) continue;
    const auto [entry, isNew] =
        byPod.try_emplace({use.card->id, objectKey(use.pod->namespaceName, use.pod->name)}, use);
    if (!isNew && use.memoryBytes) entry->second.memoryBytes = entry->second.memoryBytes.value_or(0) + *use.memoryBytes;
  }
  for (const auto& [key, use] : byPod) {
    Finding details{
        .node = node.node().name, .gpu = key.first, .namespaceName = use.pod->namespaceName, .pod = use.pod->name};
    if (use.memoryBytes) details.evidence = {fmt::format("its processes use {}", formatBytes(*use.memoryBytes))};
    const auto allowed = usage::memoryShareOf(use);
    if (use.holding == nullptr && node.hasOpaqueHolders) {
      report.leaveOpen(
          {"grants", "pods hold an unknown part of the cards, so a process's right to its card is not known"},
          node.node().name);
    } else if (use.holding == nullptr && !servesMps(use)) {
      details.summary = "the pod uses a card that it was not given";
      report.raise(kUseWithoutGrant, details);
    } else if (allowed && use.memoryBytes > *allowed + *allowed / 20 + (256 << 20)) {
      details.summary = fmt::format("the pod uses more than its {} of the card's memory", formatBytes(*allowed));
      report.raise(kBeyondMemoryShare, details);
    }
  }
}

}  // namespace

Check processesCheck() {
  return {.title = "Processes",
          .codes = {kUseWithoutGrant, kBeyondMemoryShare},
          // A node's ledger does not show whether it is missing, so findMisuse() names the nodes.
          .inputs = {{kInput, "each card's processes, from the metrics of a daemon that has `hostPID`",
                      [](const Subject&) { return std::string(); }}},
          .onNode = findMisuse};
}

}  // namespace gpumuster::audit
