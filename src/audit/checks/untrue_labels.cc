#include <algorithm>

#include "audit/check.h"
#include "audit/label_groups.h"
#include "base/text.h"
#include "gpus/cards.h"
#include "gpus/inferred_cards.h"
#include "gpus/naming.h"
#include "model/akash_labels.h"

namespace gpumuster::audit {
namespace {

constexpr FindingCode kLabelsUntrue{.name = "labels-untrue",
                                    .severity = Severity::Failed,
                                    .when = "A label names a vendor or a model that the PCI bus lacks."};

// Only a report can prove that a card is not there.
void findUntrueLabels(const Subject& subject, const ledger::NodeLedger& node, Report& report) {
  const Catalog& catalog = subject.catalog;
  const NodeReport* hardware = node.state->report();
  if (hardware == nullptr || !hardware->pci || std::ranges::any_of(hardware->pci->devices, &PciDevice::isUnread) ||
      isInFlux(node.node()))
    return;
  const std::vector<Card> cards = reportedCards(*hardware, catalog);
  Finding finding{.node = node.node().name, .summary = "it has labels for cards that it lacks"};
  Names writers;
  for (const LabelGroup& group : kLabelGroups) {
    const std::string label = labelOfGroup(node.node(), group);
    const auto isOfVendor = [&](const Card& card) { return card.model.vendor == group.vendor; };
    // NVIDIA's id is on its network cards and bridges too.
    const bool isOfAnyDevice = contains(label, "/pci-10de.") &&
                               std::ranges::find(hardware->pci->devices, kNvidiaVendorId, &PciDevice::vendorId) !=
                                   hardware->pci->devices.end();
    if (label.empty() || label.ends_with("=false") || label.ends_with("=0") || isOfAnyDevice ||
        std::ranges::any_of(cards, isOfVendor))
      continue;
    finding.evidence.push_back(label);
    writers.insert(writerOf(node.node(), cut(label, "=").first, group.writer));
  }
  const auto lacksModel = [&](std::string_view vendor, const auto& isIt) {
    const auto couldBe = [&](const Card& card) {
      return card.model.vendor == vendor && (!card.catalogued || isIt(card));
    };
    return std::ranges::none_of(cards, couldBe) &&
           std::ranges::any_of(cards, [&](const Card& card) { return card.model.vendor == vendor; });
  };
  for (const Card& claimed : cardsFromAkashLabels(node.node().labels, catalog)) {
    const std::string line = "Akash's labels: " + claimed.model.name.str();
    if (isAmong(finding.evidence, line) ||
        !lacksModel(claimed.model.vendor, [&](const Card& card) { return card.model.name == claimed.model.name; }))
      continue;
    finding.evidence.push_back(line);
    writers.insert(writerOf(node.node(), kAkashGpuPrefix, "Akash's inventory operator"));
  }
  const auto product =
      cut(cut(labelValue(node.node().labels, "nvidia.com/gpu.product"), "-MIG-").first, "-SHARED").first;
  const auto isProduct = [&](const Card& card) {
    return card.uuid.empty() || modelName(card.product) == modelName(product);
  };
  if (!product.empty() && lacksModel("nvidia", isProduct)) {
    finding.evidence.push_back(fmt::format("nvidia.com/gpu.product={}", product));
    writers.insert(writerOf(node.node(), "nvidia.com/gpu.product", "GPU Feature Discovery"));
  }
  if (finding.evidence.empty()) return;
  Names models;
  for (const Card& card : cards) models.insert(card.model.name);
  finding.evidence.push_back("the PCI bus: " +
                             (models.empty() ? "no GPU" : join({models.begin(), models.end()}, ", ")));
  finding.action = cureFor(writers, finding.node);
  report.raise(kLabelsUntrue, std::move(finding));
}

}  // namespace

Check untrueLabelsCheck() { return {.title = "Untrue labels", .codes = {kLabelsUntrue}, .onNode = findUntrueLabels}; }

}  // namespace gpumuster::audit
