#include "views/sample_json.h"

#include <cmath>

#include "base/text.h"
#include "health/card_rules.h"
#include "views/view.h"

namespace gpumuster::views {

Json sampleJson(const CardSample& sample) {
  const auto amount = [&](Gauge gauge) {
    return sample.readings[gauge] >= 0 ? amountJson(*sample.readings[gauge]) : Json();
  };
  const auto reasons = sample.readings[Gauge::ClockReasons];
  return {{"uuid", orNull(sample.id.uuid)},
          {"pci_address", orNull(sample.id.pciAddress)},
          {"product", orNull(sample.product)},
          {"utilization_percent", amount(Gauge::Utilization)},
          {"memory_used_bytes", amount(Gauge::MemoryUsed)},
          {"memory_total_bytes", amount(Gauge::MemoryTotal)},
          {"temperature_celsius", amount(Gauge::Temperature)},
          {"power_watts", amount(Gauge::Power)},
          {"power_limit_watts", amount(Gauge::PowerLimit)},
          {"clock_reasons", reasons ? Json(health::clockReasonNames(*reasons)) : Json()}};
}

std::vector<std::string> sampleCells(const CardSample& sample, bool isShort) {
  const Readings& read = sample.readings;
  const auto cell = [&](Gauge gauge, const char* unit) {
    return read[gauge] ? fmt::format("{:.0f}{}", *read[gauge], unit) : "";
  };
  const auto bytes = [&](Gauge gauge) { return read[gauge] >= 0 ? formatBytes(std::llround(*read[gauge])) : ""; };
  const auto partOf = [](const std::string& part, const std::string& whole) {
    return part.empty() || whole.empty() ? part : part + " of " + whole;
  };
  return {sample.id.pciAddress,
          isShort && sample.id.uuid.starts_with("GPU-") ? sample.id.uuid.substr(0, 12) : sample.id.uuid,
          sample.product,
          cell(Gauge::Utilization, "%"),
          partOf(bytes(Gauge::MemoryUsed), bytes(Gauge::MemoryTotal)),
          cell(Gauge::Temperature, " C"),
          partOf(cell(Gauge::Power, " W"), cell(Gauge::PowerLimit, " W")),
          join(health::clockReasonNames(read[Gauge::ClockReasons].value_or(0)), ", ")};
}

}  // namespace gpumuster::views
