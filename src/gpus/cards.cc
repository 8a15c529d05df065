#include "gpus/cards.h"

#include <algorithm>

#include "gpus/inferred_cards.h"
#include "gpus/naming.h"
#include "model/health_record.h"

namespace gpumuster {
namespace {

Card describe(const PciDevice& device, const NvmlDevice* nvml, const NodeReport& report, const Catalog& catalog) {
  Card card{.product = device.name,
            .pciAddress = device.address,
            .uuid = device.uuid,
            .memoryBytes = device.memoryBytes,
            .numaNode = device.numaNode,
            .driver = device.driver};
  if (nvml != nullptr && report.nvml) {
    if (!nvml->name.empty()) card.product = nvml->name;
    card.uuid = nvml->uuid;
    card.memoryBytes = nvml->memoryBytes;
    card.driverVersion = report.nvml->driverVersion;
    card.migEnabled = nvml->migEnabled;
    card.migInstances = nvml->migInstances;
    card.problem = nvml->error;
    card.lost = nvml->lost;
  } else if (report.nvml && report.problemWith("nvml") == nullptr && device.driver == "nvidia") {
    card.problem = "NVML does not describe it";
  }

  const CatalogEntry* entry = catalog.find(device.vendorId, device.deviceId);
  card.catalogued = entry != nullptr;
  card.model = entry != nullptr ? *entry : guessEntry(device.vendorId, device.deviceId, card.product, card.memoryBytes);
  if (!card.memoryBytes) card.memoryBytes = memorySizeBytes(card.model.memorySize);
  return card;
}

// Labels only count cards. Where those of a vendor are all alike, it does not matter which takes which identity.
void identify(std::vector<Card>& cards, const CardSample& sample, const Catalog& catalog) {
  const auto isOfVendor = [&](const Card& card) { return card.model.vendor == sample.vendor; };
  const auto first = std::ranges::find_if(cards, isOfVendor);
  const bool areAlike = std::ranges::all_of(
      cards, [&](const Card& card) { return !isOfVendor(card) || card.model.name == first->model.name; });
  const CatalogEntry* entry = areAlike ? nullptr : matchNvidiaProduct(catalog, sample.product, std::nullopt);
  const auto anonymous = std::ranges::find_if(cards, [&](const Card& card) {
    return isOfVendor(card) && card.id().empty() && (entry == nullptr || card.model.name == entry->name);
  });
  if (anonymous == cards.end()) return;
  anonymous->uuid = sample.id.uuid;
  anonymous->pciAddress = sample.id.pciAddress;
}

// Without a report, one of the counted cards stands for each that had failed, so that it can be withheld.
void identifyFailed(std::vector<Card>& cards, const Failure& failure) {
  if (failure.isGone || std::ranges::any_of(cards, [&](const Card& card) { return card.id().matches(failure.card); }))
    return;
  const auto anonymous = std::ranges::find_if(cards, [](const Card& card) { return card.id().empty(); });
  if (anonymous == cards.end()) return;
  anonymous->uuid = failure.card.uuid;
  anonymous->pciAddress = failure.card.pciAddress;
}

}  // namespace

std::vector<Card> reportedCards(const NodeReport& report, const Catalog& catalog) {
  std::vector<Card> cards;
  if (report.pci) {
    for (const auto& device : report.pci->devices) {
      if (device.role != PciRole::Gpu) continue;
      cards.push_back(describe(device, report.nvml ? report.nvml->find(device.address) : nullptr, report, catalog));
    }
  }
  if (cards.empty() && report.nvml) {
    for (const auto& nvml : report.nvml->devices) {
      const PciDevice implied{.address = nvml.pciAddress,
                              .vendorId = std::string(kNvidiaVendorId),
                              .deviceId = nvml.deviceId,
                              .driver = "nvidia"};
      cards.push_back(describe(implied, &nvml, report, catalog));
    }
  }
  return cards;
}

bool knowsCards(const NodeReport* report) { return report != nullptr && (report->pci || report->nvml); }

std::vector<Card> cardsOf(const NodeState& state, const Catalog& catalog) {
  const NodeReport* report = state.report();
  const bool isReported = knowsCards(report);
  std::vector<Card> cards = isReported ? reportedCards(*report, catalog) : inferredCards(*state.node, catalog);
  if (!isReported && state.external) {
    for (const CardSample& sample : state.external->cards) identify(cards, sample, catalog);
  }
  for (const Failure& failure : isReported ? std::vector<Failure>() : lastKnownFailures(state))
    identifyFailed(cards, failure);
  for (Card& card : cards) card.withheld = !state.withheld.empty() && findCard(state.withheld, card.id()) != nullptr;
  return cards;
}

}  // namespace gpumuster
