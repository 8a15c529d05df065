#include "repair/proof.h"

#include <array>

#include "base/text.h"
#include "health/cluster/node_conditions.h"
#include "health/expected_gpus.h"

namespace gpumuster::repair {
namespace {

// These are only warnings in the minutes after a start.
constexpr std::array kFabricCodes{"fabric-not-ready", "fabric-manager-down", "link-discovery", "nvlink-down"};

bool isReadable(const CardId& card, const NodeReport& report, const HealthSection& health) {
  const PciDevice* device = report.pci ? report.pci->find(card.pciAddress) : nullptr;
  // Its guest has it.
  if (device != nullptr && device->isPassedThrough()) return true;
  if (findCard(health.diagnosis.examined, card) == nullptr) return false;
  if (device != nullptr && device->vendorId != kNvidiaVendorId) return true;
  const NvmlDevice* described = report.nvml ? report.nvml->find(card.pciAddress) : nullptr;
  return described != nullptr && described->error.empty() && report.problemWith("nvml") == nullptr;
}

}  // namespace

std::string missingProof(const Situation& situation, const NodeRepair& repair) {
  const NodeReport* report = situation.state().report();
  if (report == nullptr || !report->health || !health::hasFreshHealth(situation.state(), situation.now))
    return "its daemon is not heard";
  if (!situation.node().ready) return "the Node is not Ready";
  const std::vector<CardId> present = health::presentCards(*report);
  if (std::ssize(present) < repair.expectedCards)
    return fmt::format("it shows {} of {}", present.size(), counted(repair.expectedCards, "card"));
  for (const Finding& finding : health::findingsOf(situation.state())) {
    if (finding.severity == Severity::Failed || isAmong(kFabricCodes, finding.code)) return health::describe(finding);
  }
  std::vector<CardId> unread;
  for (const CardId& card : report->health->expectedGpus) {
    if (!isReadable(card, *report, *report->health)) unread.push_back(card);
  }
  return unread.empty() ? "" : "its driver has not described " + namesOf(unread);
}

}  // namespace gpumuster::repair
