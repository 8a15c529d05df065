#include "health/cluster/inspection.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "health/cluster/fleet_health.h"
#include "health/cluster/holders.h"
#include "health/diagnosis.h"

namespace gpumuster::health {
namespace {

constexpr FindingCode kPodLacksCard{.name = "pod-lacks-card",
                                    .severity = Severity::Failed,
                                    .when = "The container does not see a card that it was given.",
                                    .remedy = Remedy::RestartApplication,
                                    .action = "see 'gpumuster health'; if the card is well, restart the pod"};

constexpr FindingCode kPodSeesMore{
    .name = "pod-sees-more",
    .when = "The container sees a card that it was not given.",
    .action = "look for NVIDIA_VISIBLE_DEVICES=all in its image, or a privileged container"};

constexpr FindingCode kPodMemoryUnlimited{
    .name = "pod-memory-unlimited",
    .severity = Severity::Info,
    .when = "The container sees more of a card's memory than its share.",
    .action = "if the scheme is to enforce shares, check that its library is loaded in the container"};

std::vector<Grant> grantsTo(const PodProbeResult& probe, const ledger::NodeLedger& node) {
  std::vector<Grant> grants;
  node.forEachHolding([&](const ledger::Holding& holding, const ledger::CardAccount* card, const std::string&) {
    if (holding.namespaceName() != probe.namespaceName || holding.podName() != probe.pod) return;
    for (const ledger::Holder& holder : holding.holders) {
      if (holder.container.empty() || holder.container == probe.container)
        grants.push_back({card, holding.scheme, holder});
    }
  });
  return grants;
}

class Comparison {
 public:
  Comparison(const PodProbeResult& probe, Inspection& result)
      : probe_(probe), cards_(probe.seen->cards), result_(result) {}

  void run() {
    const auto isNamed = [](const Grant& grant) { return grant.card != nullptr && !grant.card->card.id().empty(); };
    if (std::ranges::all_of(result_.grants, isNamed)) return byIdentity();
    // Several slots or instances may lie on one card.
    std::int64_t fewest = 0;
    std::int64_t most = 0;
    for (const Grant& grant : result_.grants) {
      most += grant.holder.count;
      if (grant.holder.share >= 1) fewest += grant.holder.count;
    }
    const std::string evidence = fmt::format("the ledger has {}, and nvidia-smi shows {}", most, cards_.size());
    if (std::ssize(cards_) < std::max<std::int64_t>(fewest, 1)) lacks("", evidence);
    if (std::ssize(cards_) > most) exceeds("", evidence);
    result_.unchecked.push_back(
        {"identity", "the ledger does not know which cards the pod has, so only their number is compared"});
  }

 private:
  // A sandbox gives cards addresses of its own, so the UUID decides where both have one.
  static bool isSame(const CardId& a, const CardId& b) {
    return a.uuid.empty() || b.uuid.empty() ? a.matches(b) : a.uuid == b.uuid;
  }

  void byIdentity() {
    for (const Grant& grant : result_.grants) {
      const auto seen =
          std::ranges::find_if(cards_, [&](const CardSample& one) { return isSame(one.id, grant.card->card.id()); });
      seen == cards_.end() ? lacks(grant.card->id, "nvidia-smi does not list " + grant.card->id.str())
                           : compareMemory(grant, *seen);
    }
    for (const CardSample& seen : cards_) {
      if (std::ranges::none_of(result_.grants,
                               [&](const Grant& grant) { return isSame(seen.id, grant.card->card.id()); }))
        exceeds(seen.id.name(), "the ledger does not give it " + seen.id.name());
    }
  }

  void compareMemory(const Grant& grant, const CardSample& seen) {
    const std::int64_t granted = grant.holder.memoryBytes.value_or(0) * grant.holder.count;
    const auto total = std::llround(seen.readings[Gauge::MemoryTotal].value_or(0));
    if (granted == 0 || grant.holder.share >= 1 || !grant.holder.migProfile.empty() || total <= granted + granted / 20)
      return;
    add(kPodMemoryUnlimited, grant.card->id, "it sees more of the card's memory than it was given",
        fmt::format("given {}, and it sees {}", formatBytes(granted), formatBytes(total)));
  }

  void lacks(const std::string& gpu, std::string evidence) {
    add(kPodLacksCard, gpu, "it does not see a card that it was given", std::move(evidence));
  }

  void exceeds(const std::string& gpu, std::string evidence) {
    add(kPodSeesMore, gpu, "it sees a card that it was not given", std::move(evidence));
  }

  void add(const FindingCode& code, const std::string& gpu, const char* summary, std::string evidence) {
    result_.findings.push_back(code.finding({.node = probe_.node,
                                             .gpu = gpu,
                                             .namespaceName = probe_.namespaceName,
                                             .pod = probe_.pod,
                                             .summary = summary,
                                             .evidence = {std::move(evidence)}}));
  }

  const PodProbeResult& probe_;
  const std::vector<CardSample>& cards_;
  Inspection& result_;
};

}  // namespace

std::vector<FindingCode> inspectionCodes() { return {kPodLacksCard, kPodSeesMore, kPodMemoryUnlimited}; }

Inspection inspect(const PodProbeResult& probe, const ledger::NodeLedger* node, const std::string& whyNoLedger,
                   WallTime now) {
  Inspection result;
  std::vector<Finding> findings;
  if (node != nullptr) {
    result.grants = grantsTo(probe, *node);
    for (const Finding& finding : findingsOf(*node->state)) {
      const auto isOnIt = [&](const Grant& grant) {
        return grant.card == nullptr || concerns(finding, grant.card->card.id(), grant.card->card.model.vendor);
      };
      if (finding.card.empty() || std::ranges::any_of(result.grants, isOnIt)) findings.push_back(finding);
    }
  } else {
    result.unchecked.push_back({"ledger", whyNoLedger});
  }
  const bool isSeen = probe.seen && (probe.seen->problem.empty() || !probe.seen->cards.empty());
  if (probe.seen) {
    std::ranges::move(diagnose({&*probe.seen, 1}, {}, {}, now).findings, std::back_inserter(findings));
    // Of a card that is not known to be the pod's, what the pod sees is the judge.
    std::erase_if(findings, [&](const Finding& finding) {
      const auto isIt = [&](const CardSample& one) { return one.id.matches(finding.card); };
      const auto isGranted = [&](const Grant& one) {
        return one.card != nullptr && one.card->card.id().matches(finding.card);
      };
      return isSeen && !finding.card.empty() && std::ranges::none_of(probe.seen->cards, isIt) &&
             std::ranges::none_of(result.grants, isGranted);
    });
  }
  if (isSeen && node != nullptr) Comparison(probe, result).run();
  if (!isSeen) {
    result.verdict = Verdict::Unknown;
    result.unchecked.push_back({"nvidia-smi", probe.problem});
  }
  tidy(findings);
  for (const Finding& finding : findings) result.findings.push_back(locate(finding, probe.node, node, nullptr));
  std::ranges::stable_sort(result.findings, std::greater(), &Finding::severity);
  if (!result.findings.empty()) result.verdict = std::max(result.verdict, verdictOf(result.findings.front().severity));
  return result;
}

}  // namespace gpumuster::health
