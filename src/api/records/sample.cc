#include "api/records/sample.h"

#include <cmath>

#include "api/output/text.h"
#include "base/text.h"
#include "health/nvml_codes.h"

namespace gpumuster::api {

Record<CardSample> sampleRecord() {
  const auto reading = [](Gauge gauge) {
    return [gauge](const CardSample& it) { return it.readings[gauge] >= 0 ? it.readings[gauge] : std::nullopt; };
  };
  const auto reasons = [](const CardSample& it) {
    const auto bits = it.readings[Gauge::ClockReasons];
    return bits ? std::optional(health::clockReasonNames(*bits)) : std::nullopt;
  };
  return Record<CardSample>()
      .field("uuid", [](const CardSample& it) { return known(it.id.uuid); })
      .field("pci_address", [](const CardSample& it) { return known(it.id.pciAddress); })
      .field("product", [](const CardSample& it) { return known(it.product); })
      .field("utilization_percent", reading(Gauge::Utilization))
      .field("memory_used_bytes", reading(Gauge::MemoryUsed))
      .field("memory_total_bytes", reading(Gauge::MemoryTotal))
      .field("temperature_celsius", reading(Gauge::Temperature))
      .field("power_watts", reading(Gauge::Power))
      .field("power_limit_watts", reading(Gauge::PowerLimit))
      .field("clock_reasons", reasons, "What holds its clocks down.");
}

std::vector<Column> sampleColumns() {
  return {"PCI ADDRESS",
          "UUID",
          "MODEL",
          {"LOAD", kAlways, "PERCENT"},
          {"MEMORY", kAlways, "USED BYTES"},
          {"MEMORY TOTAL", kInCsv, "BYTES"},
          {"TEMP", kAlways, "CELSIUS"},
          {"POWER", kAlways, "WATTS"},
          {"POWER LIMIT", kInCsv, "WATTS"},
          "CLOCKS HELD BY"};
}

Table::Row sampleCells(const CardSample& sample, bool isShort) {
  const Readings& read = sample.readings;
  const auto cell = [&](Gauge gauge, const char* unit) {
    return Cell::of(read[gauge], read[gauge] ? fmt::format("{:.0f}{}", *read[gauge], unit) : "");
  };
  const auto bytes = [&](Gauge gauge) {
    return read[gauge] >= 0 ? Cell::bytes(std::llround(*read[gauge])) : Cell::bytes({});
  };
  const auto partOf = [](Cell part, const Cell& whole) {
    if (!part.text.empty() && !whole.text.empty()) part.text += " of " + whole.text;
    return part;
  };
  return {sample.id.pciAddress,
          isShort ? shortUuid(sample.id.uuid) : sample.id.uuid.str(),
          sample.product,
          cell(Gauge::Utilization, "%"),
          partOf(bytes(Gauge::MemoryUsed), bytes(Gauge::MemoryTotal)),
          bytes(Gauge::MemoryTotal),
          cell(Gauge::Temperature, " C"),
          partOf(cell(Gauge::Power, " W"), cell(Gauge::PowerLimit, " W")),
          cell(Gauge::PowerLimit, " W"),
          join(health::clockReasonNames(read[Gauge::ClockReasons].value_or(0)), ", ")};
}

}  // namespace gpumuster::api
