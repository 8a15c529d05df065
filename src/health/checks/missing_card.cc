#include "health/checks/missing_card.h"

#include "health/check.h"

namespace gpumuster::health {
namespace {

constexpr FindingCode kCardMissing{
    .name = "card-missing",
    .severity = Severity::Failed,
    .when =
        "A card that was seen before is gone, NVML or the exporter lacks one, or there are fewer than the kubelet "
        "counts or `--expect-gpus` says.",
    .remedy = Remedy::Inspect,
    .action =
        "read the node's kernel log, then power-cycle it and reseat the card; if it was removed on purpose, "
        "restart the device plugin and acknowledge it"};

}  // namespace

Finding missingCard(const CardId& card, std::string evidence) {
  return kCardMissing.finding({.summary = card.empty() ? "a card is missing" : "the card is missing",
                               .evidence = {std::move(evidence)},
                               .card = card});
}

Check missingCardCheck() { return {.title = "Missing cards", .codes = {kCardMissing}}; }

}  // namespace gpumuster::health
