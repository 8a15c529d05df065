#include <algorithm>

#include "base/json_reader.h"
#include "base/text.h"
#include "health/parsers/captures.h"
#include "health/parsers/lines.h"

namespace gpumuster::health {
namespace {

// The keys' spelling changes between releases, so they are known by their words.
CardSample readRocmCard(std::string_view name, json::Value card) {
  CardSample sample{.vendor = "amd"};
  Readings& readings = sample.readings;
  std::optional<double> junction;
  card.fields([&](std::string_view spelled, json::Value member) {
    if (member.isObject()) return;
    const std::string key = lowerCase(spelled);
    const std::string value = member.text();
    const auto number = leadingNumber(value);
    if (key == "pci bus") sample.id.pciAddress = canonicalPciAddress(value);
    if ((key == "card series" || key == "device name") && value != "N/A") sample.product = printable(value, 200);
    if (key.starts_with("temperature (sensor edge")) readings.set(Gauge::Temperature, number);
    if (key.starts_with("temperature (sensor junction")) junction = number;
    if (key.starts_with("temperature (sensor memory")) readings.set(Gauge::MemoryTemperature, number);
    if (key.ends_with("graphics package power (w)"))
      readings.set(key.starts_with("max") ? Gauge::PowerLimit : Gauge::Power, number);
    if (key == "gpu use (%)") readings.set(Gauge::Utilization, number);
    if (key == "vram total memory (b)") readings.set(Gauge::MemoryTotal, number);
    if (key == "vram total used memory (b)") readings.set(Gauge::MemoryUsed, number);
    if (key == "pcie replay count") readings.set(Gauge::PcieReplays, number);
    if (contains(key, "uncorrectable") && number) readings.add(Gauge::EccUncorrected, *number);
  });
  if (!readings[Gauge::Temperature]) readings.set(Gauge::Temperature, junction);
  if (sample.id.empty()) sample.id.uuid = name;
  return sample;
}

}  // namespace

Capture readRocmSmi(std::string_view text) {
  // It may print warnings first.
  const std::size_t start = headOf(text).find('{');
  const std::string_view firstKey = start == std::string_view::npos ? "" : trim(headOf(text).substr(start + 1));
  const bool isRocm = (firstKey.starts_with("\"card") && firstKey.size() > 5 && isDigit(firstKey[5])) ||
                      (firstKey.starts_with("\"system\"") && contains(firstKey, "\"card0\""));
  if (!isRocm) return std::nullopt;
  HealthSample healthSample;
  TRY(json::read(text.substr(start), [&](json::Value root) {
    root.fields([&](std::string_view name, json::Value card) {
      if (!name.starts_with("card") || !isDigits(name.substr(4)) || name.size() > 10) return;
      if (healthSample.cards.size() == kMaxCards) json::reject(fmt::format("more than {} cards", kMaxCards));
      healthSample.cards.push_back(readRocmCard(name, card));
    });
  }));
  return HealthSamples{std::move(healthSample)};
}

}  // namespace gpumuster::health
