#include "health/reading_metrics.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace gpumuster::health {
namespace {

// Unlike dcgm-exporter's, it shows the cause and not its fallout, and returns to zero.
std::optional<double> standingXid(const NodeReport& report, const CardId& card) {
  if (!report.health) return std::nullopt;
  for (const Finding& finding : report.health->diagnosis.findings) {
    if (finding.xid && finding.card.matches(card)) return static_cast<double>(*finding.xid);
  }
  const auto isBlind = [](const Unchecked& one) { return one.check == "kernel-log"; };
  return std::ranges::any_of(report.health->diagnosis.unchecked, isBlind) ? std::nullopt : std::optional(0.0);
}

SampleLabels dcgmLabels(const std::string& node, const NodeReport& report, const CardSample& card, std::size_t index) {
  const std::string number = std::to_string(index);
  const auto [domain, rest] = cut(card.id.pciAddress, ":");
  const std::string busId = rest.empty() ? "" : upperCase(fmt::format("{:0>8}:{}", domain, rest));
  SampleLabels labels{{"gpu", number},
                      {"UUID", card.id.uuid},
                      {"pci_bus_id", busId},
                      {"device", "nvidia" + number},
                      {"modelName", card.product},
                      {"Hostname", node},
                      {"DCGM_FI_DRIVER_VERSION", report.nvml ? report.nvml->driverVersion : ""},
                      {"source", "gpumuster"}};
  const KubeletAssignment* holder = nullptr;
  for (const KubeletAssignment& one :
       report.kubelet ? std::span(report.kubelet->assignments) : std::span<const KubeletAssignment>()) {
    if (isAmong(one.ids, card.id.uuid)) holder = &one;
  }
  if (holder != nullptr)
    labels.add({{"namespace", holder->namespaceName}, {"pod", holder->pod}, {"container", holder->container}});
  return labels;
}

}  // namespace

void writeReadingMetrics(const std::string& node, const NodeReport& report, std::span<const CardSample> cards,
                         bool asDcgm, MetricsText& text) {
  const auto write = [&](const GaugeInfo& info, bool underDcgmName) {
    bool begun = false;
    for (std::size_t index = 0; index < cards.size(); ++index) {
      const CardSample& card = cards[index];
      const bool isNvidia = card.vendor == "nvidia";
      const auto value =
          info.gauge == Gauge::Xid && isNvidia ? standingXid(report, card.id) : card.readings[info.gauge];
      if (!value || card.id.empty() || (underDcgmName && !isNvidia)) continue;
      if (!std::exchange(begun, true))
        text.family(
            underDcgmName ? fmt::format("DCGM_FI_DEV_{}", info.dcgmName) : fmt::format("gpumuster_card_{}", info.name),
            info.help);
      underDcgmName
          ? text.fraction(*value / info.dcgmUnit, dcgmLabels(node, report, card, index))
          : text.fraction(*value, {{"node", node}, {"gpu", card.id.name()}, {"pci_address", card.id.pciAddress}});
    }
  };
  for (const GaugeInfo& info : gaugeTable()) {
    write(info, false);
    if (asDcgm && !info.dcgmName.empty()) write(info, true);
  }
}

}  // namespace gpumuster::health
