#include "health/roster.h"

#include <algorithm>

#include "base/text.h"
#include "health/diagnosis.h"

namespace gpumuster::health {

std::vector<CardId> presentCards(const NodeReport& report) {
  std::vector<CardId> cards;
  for (const PciDevice& device : report.pci ? std::span(report.pci->devices) : std::span<const PciDevice>()) {
    if (device.role != PciRole::Gpu) continue;
    const NvmlDevice* nvml = report.nvml ? report.nvml->find(device.address) : nullptr;
    cards.push_back({nvml != nullptr ? nvml->uuid : device.uuid, device.address});
  }
  if (!cards.empty() || !report.nvml) return cards;
  for (const NvmlDevice& device : report.nvml->devices) addCard(cards, {device.uuid, device.pciAddress});
  return cards;
}

std::vector<CardId> updateRoster(const std::vector<CardId>& earlier, const std::vector<CardId>& present) {
  std::vector<CardId> roster = present;
  for (const CardId& card : earlier) {
    const auto same = std::ranges::find_if(roster, [&](const CardId& one) {
      return (!card.uuid.empty() && one.uuid == card.uuid) ||
             (!card.pciAddress.empty() && one.pciAddress == card.pciAddress);
    });
    if (same != roster.end()) {
      same->complete(card);
    } else if (roster.size() < earlier.size()) {
      roster.push_back(card);
    }
  }
  return roster;
}

std::vector<Fault> missingFaults(const std::vector<CardId>& roster, const std::vector<CardId>& present,
                                 const Limits& limits) {
  std::vector<Fault> faults;
  const auto seen = [&](std::int64_t expected) {
    return fmt::format("{} expected, {} seen", counted(expected, "card"), present.size());
  };
  for (const CardId& card : roster) {
    if (findCard(present, card) == nullptr)
      faults.push_back(missingCard(card, seen(std::max(std::ssize(roster), limits.cards))));
  }
  if (!roster.empty() && std::ssize(roster) < limits.cards) faults.push_back(missingCard({}, seen(limits.cards)));
  return faults;
}

std::int64_t surplusInCapacity(const Node& node, const std::vector<CardId>& present) {
  const bool isDivided = parseInteger(labelValue(node.labels, "nvidia.com/gpu.replicas")) > 1 ||
                         contains(labelValue(node.labels, "nvidia.com/gpu.product"), "-MIG-");
  std::int64_t counted = (node.capacity["nvidia.com/gpu"] + node.capacity["amd.com/gpu"]).whole();
  if (isDivided || counted <= std::ssize(present) || counted >= 2 * std::ssize(present)) return 0;
  for (const Acknowledgement& one : acknowledgementsOf(node)) {
    if (!one.card.empty() && findCard(present, one.card) == nullptr) --counted;
  }
  return std::max<std::int64_t>(counted - std::ssize(present), 0);
}

}  // namespace gpumuster::health
