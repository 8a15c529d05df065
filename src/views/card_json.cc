#include "views/card_json.h"

#include <map>

#include "base/text.h"

namespace gpumuster::views {

Json cardJson(const Card& card, const std::string& node, triage::Verdict health) {
  const auto instance = [](const MigInstance& mig) {
    return Json{
        {"uuid", orNull(mig.uuid)}, {"profile", orNull(mig.profile)}, {"memory_bytes", orNull(mig.memoryBytes)}};
  };
  return {{"node", node},
          {"uuid", orNull(card.uuid)},
          {"pci_address", orNull(card.pciAddress)},
          {"vendor", orNull(card.model.vendor)},
          {"model", orNull(card.model.name)},
          {"product", orNull(card.product)},
          {"vendor_id", orNull(card.model.vendorId)},
          {"device_id", orNull(card.model.deviceId)},
          {"catalogued", card.catalogued},
          {"interface", orNull(card.catalogued ? card.model.interface : "")},
          {"memory_bytes", orNull(card.memoryBytes)},
          {"numa_node", orNull(card.numaNode)},
          {"driver", orNull(card.driver)},
          {"driver_version", orNull(card.driverVersion)},
          {"mig_enabled", orNull(card.migEnabled)},
          {"mig_instances", jsonArray(card.migInstances, instance)},
          {"health", health == triage::Verdict::Unknown ? Json() : Json(triage::verdictName(health))},
          {"lost", card.lost},
          {"problem", orNull(card.problem)},
          {"evidence", evidenceName(card.evidence)},
          {"holders", Json::array()}};
}

std::string cardRemark(const Card& card) {
  if (card.evidence != Evidence::Report) return fmt::format("from {}", evidenceName(card.evidence));
  if (!card.problem.empty()) return card.lost ? "lost" : "unreadable";
  if (card.migEnabled.value_or(false)) {
    std::map<std::string, int> counts;
    for (const auto& instance : card.migInstances) ++counts[instance.profile];
    std::vector<std::string> profiles;
    for (const auto& [profile, count] : counts) profiles.push_back(fmt::format("{} x {}", count, profile));
    return "MIG: " + (profiles.empty() ? "no instances" : join(profiles, ", "));
  }
  return card.catalogued ? "" : "in no catalog";
}

}  // namespace gpumuster::views
