#include "health/expected_gpus.h"

#include <algorithm>

#include "base/text.h"
#include "health/checks/missing_card.h"
#include "health/diagnosis.h"
#include "model/integrated.h"

namespace gpumuster::health {

std::vector<CardId> presentCards(const NodeReport& report) {
  std::vector<CardId> cards;
  for (const PciDevice& device : report.pci ? std::span(report.pci->devices) : std::span<const PciDevice>()) {
    if (device.role != PciRole::Gpu) continue;
    const NvmlDevice* nvml = report.nvml ? report.nvml->find(device.address) : nullptr;
    cards.push_back({nvml != nullptr ? nvml->uuid.str() : device.uuid, device.address});
  }
  if (!cards.empty() || !report.nvml) return cards;
  for (const NvmlDevice& device : report.nvml->devices) addCard(cards, {device.uuid, device.pciAddress});
  return cards;
}

void leaveOutStandIns(std::vector<CardId>& present, const std::vector<CardId>& expectedGpus, const NodeReport& report) {
  const bool expectsUuid = std::ranges::any_of(expectedGpus, [](const CardId& card) { return !card.uuid.empty(); });
  std::erase_if(present, [&](const CardId& card) {
    const PciDevice* device = report.pci ? report.pci->find(card.pciAddress) : nullptr;
    if (device == nullptr || !isIntegrated(*device) || findCard(expectedGpus, card) != nullptr) return false;
    // Intel's keep their address. AMD's can move at a boot, so an expected card without a UUID may be these.
    return device->vendorId == kIntelVendorId ? !expectedGpus.empty() : expectsUuid;
  });
}

std::vector<CardId> updateExpectedGpus(const std::vector<CardId>& earlier, const std::vector<CardId>& present) {
  std::vector<CardId> expectedGpus = present;
  for (const CardId& card : earlier) {
    const auto same = std::ranges::find_if(expectedGpus, [&](const CardId& one) {
      return (!card.uuid.empty() && one.uuid == card.uuid) ||
             (!card.pciAddress.empty() && one.pciAddress == card.pciAddress);
    });
    if (same != expectedGpus.end()) {
      same->complete(card);
    } else if (expectedGpus.size() < earlier.size()) {
      expectedGpus.push_back(card);
    }
  }
  return expectedGpus;
}

std::vector<Finding> missingCardFindings(const std::vector<CardId>& expectedGpus, const std::vector<CardId>& present,
                                         const Limits& limits) {
  std::vector<Finding> findings;
  const auto seen = [&](std::int64_t expected) {
    return fmt::format("{} expected, {} seen", counted(expected, "card"), present.size());
  };
  for (const CardId& card : expectedGpus) {
    if (findCard(present, card) == nullptr)
      findings.push_back(missingCard(card, seen(std::max(std::ssize(expectedGpus), limits.cards))));
  }
  if (!expectedGpus.empty() && std::ssize(expectedGpus) < limits.cards)
    findings.push_back(missingCard({}, seen(limits.cards)));
  return findings;
}

}  // namespace gpumuster::health
