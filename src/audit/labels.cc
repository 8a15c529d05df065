#include <algorithm>
#include <array>

#include "audit/checks.h"
#include "base/text.h"
#include "catalog/naming.h"
#include "ledger/cards.h"
#include "ledger/inferred_cards.h"

namespace gpumuster::audit {
namespace {

// Labels that say that a node has a vendor's cards. Any one of a group's keys stands for it.
struct LabelGroup {
  std::string_view vendor;
  /// Prefixes, separated by spaces.
  std::string_view keys;
  std::string_view writer;
  /// A card that is passed through has no driver on the host to be asked.
  bool needsDriver = false;
  bool needsCatalog = false;
};

constexpr auto kLabelGroups = std::to_array<LabelGroup>({
    {"nvidia",
     "feature.node.kubernetes.io/pci-10de.present feature.node.kubernetes.io/pci-0302_10de.present "
     "feature.node.kubernetes.io/pci-0300_10de.present",
     "Node Feature Discovery"},
    {"nvidia", "nvidia.com/gpu.present", "the GPU operator, or Akash's inventory operator"},
    {"nvidia", "nvidia.com/gpu.product", "GPU Feature Discovery", true},
    {"nvidia", "nvidia.com/gpu.count", "GPU Feature Discovery", true},
    {"nvidia", "akash.network/capabilities.gpu.vendor.nvidia.model.", "Akash's inventory operator", false, true},
    {"amd", "akash.network/capabilities.gpu.vendor.amd.model.", "Akash's inventory operator", false, true},
    {"amd", "amd.com/gpu. beta.amd.com/gpu.", "AMD's node labeller", true},
});

// "key=value" of the first that the node has; empty if it has none.
std::string labelOfGroup(const Node& node, const LabelGroup& group) {
  for (const auto prefix : split(group.keys, " ")) {
    const auto found = node.labels.lower_bound(prefix);
    if (found != node.labels.end() && found->first.starts_with(prefix)) return found->first + '=' + found->second;
  }
  return "";
}

bool deserves(const ledger::NodeLedger& node, const LabelGroup& group, const akash::Settings& settings) {
  const bool isForMachines = labelValue(node.node().labels, "nvidia.com/gpu.workload.config").starts_with("vm-") ||
                             !node.node().capacity["nvidia.com/pgpu"].isZero();
  if (!node.node().ready || isInFlux(node.node()) || (group.needsCatalog && settings.excludes(node.node().name)))
    return false;
  // Akash's operator takes its labels off a cordoned node.
  if (node.node().cordoned && contains(group.writer, "Akash")) return false;
  return std::ranges::any_of(node.cards, [&](const ledger::CardAccount& one) {
    const Card& card = one.card;
    const bool isKnownUnnamed =
        !card.catalogued && (card.evidence == Evidence::Report || card.evidence == Evidence::GfdLabels);
    const auto isOnChip = [&](const char* chip) { return contains(card.product, chip); };
    // Such a card is on no PCI bus, which is where those labels come from.
    if (!group.needsDriver && std::ranges::any_of(std::array{"Tegra", "Xavier", "Orin", "Thor"}, isOnChip))
      return false;
    return card.model.vendor == group.vendor &&
           !(group.needsDriver && (isForMachines || contains(card.driver, "vfio"))) &&
           !((group.needsCatalog || group.vendor == "amd") && isKnownUnnamed);
  });
}

std::string cureFor(const Names& writers, const std::string& node) {
  return fmt::format("restart what writes them ({}); 'gpumuster why {}' shows what they should be",
                     join({writers.begin(), writers.end()}, "; "), node);
}

// A node is held to what at least half of its peers have.
void addMissing(const Subject& subject, Report& report) {
  std::map<std::string, std::pair<std::vector<std::string>, Names>> lacking;
  const auto compare = [&](const LabelGroup& group, FunctionRef<bool(const ledger::NodeLedger&)> isPeer) {
    std::vector<const Node*> without;
    std::int64_t with = 0;
    std::string example;
    for (const auto& node : subject.ledger.nodes) {
      if (!isPeer(*node) || !deserves(*node, group, subject.settings)) continue;
      const std::string label = labelOfGroup(node->node(), group);
      label.empty() ? without.push_back(&node->node()) : void(++with);
      if (!label.empty())
        example = group.keys.ends_with('.') ? std::string(cut(group.keys, " ").first) + '*' : cut(label, "=").first;
    }
    if (with == 0 || with + 1 < std::ssize(without)) return;
    for (const Node* node : without) {
      lacking[node->name].first.push_back(
          fmt::format("{}: absent here, and on {} of {} peers", example, with, with + std::ssize(without) - 1));
      lacking[node->name].second.emplace(group.writer);
    }
  };
  // A scheduler that shares cards brings its own device plugin, often without the vendor's labeller.
  const auto hasOwnPlugin = [](const ledger::NodeLedger& node) {
    return std::ranges::any_of(
        node.cards, [](const auto& one) { return !one.registrations.empty() || one.scheme == ledger::Scheme::Dra; });
  };
  for (const LabelGroup& group : kLabelGroups) {
    compare(group, [&](const auto& node) { return !group.needsDriver || !hasOwnPlugin(node); });
    if (group.needsDriver) compare(group, hasOwnPlugin);
  }
  for (const auto& [name, lack] : lacking) {
    report.findings.push_back({.code = "labels-missing",
                               .node = name,
                               .summary = "it has GPUs, and lacks labels that its peers have",
                               .evidence = lack.first,
                               .action = cureFor(lack.second, name)});
  }
}

// Only a report can prove that a card is not there.
void addUntrue(const ledger::NodeLedger& node, const Catalog& catalog, Report& report) {
  const NodeReport* hardware = node.state->report();
  if (hardware == nullptr || !hardware->pci || std::ranges::any_of(hardware->pci->devices, &PciDevice::isUnread) ||
      isInFlux(node.node()))
    return;
  const std::vector<Card> cards = reportedCards(*hardware, catalog);
  Finding finding{.code = "labels-untrue",
                  .severity = Severity::Failed,
                  .node = node.node().name,
                  .summary = "it has labels for cards that it lacks"};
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
    writers.emplace(group.writer);
  }
  const auto lacksModel = [&](std::string_view vendor, const auto& isIt) {
    const auto couldBe = [&](const Card& card) {
      return card.model.vendor == vendor && (!card.catalogued || isIt(card));
    };
    return std::ranges::none_of(cards, couldBe) &&
           std::ranges::any_of(cards, [&](const Card& card) { return card.model.vendor == vendor; });
  };
  for (const Card& claimed : cardsFromAkashLabels(node.node().labels, catalog)) {
    const std::string line = "Akash's labels: " + claimed.model.name;
    if (isAmong(finding.evidence, line) ||
        !lacksModel(claimed.model.vendor, [&](const Card& card) { return card.model.name == claimed.model.name; }))
      continue;
    finding.evidence.push_back(line);
    writers.emplace("Akash's inventory operator");
  }
  const auto product =
      cut(cut(labelValue(node.node().labels, "nvidia.com/gpu.product"), "-MIG-").first, "-SHARED").first;
  const auto isProduct = [&](const Card& card) {
    return card.uuid.empty() || modelName(card.product) == modelName(product);
  };
  if (!product.empty() && lacksModel("nvidia", isProduct)) {
    finding.evidence.push_back(fmt::format("nvidia.com/gpu.product={}", product));
    writers.emplace("GPU Feature Discovery");
  }
  if (finding.evidence.empty()) return;
  Names models;
  for (const Card& card : cards) models.insert(card.model.name);
  finding.evidence.push_back("the PCI bus: " +
                             (models.empty() ? "no GPU" : join({models.begin(), models.end()}, ", ")));
  finding.action = cureFor(writers, finding.node);
  report.findings.push_back(std::move(finding));
}

}  // namespace

void checkLabels(const Subject& subject, Report& report) {
  addMissing(subject, report);
  for (const auto& node : subject.ledger.nodes) addUntrue(*node, subject.settings.catalog, report);
}

}  // namespace gpumuster::audit
