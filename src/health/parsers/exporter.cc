#include "health/parsers/exporter.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "health/log_digest.h"
#include "health/parsers/lines.h"
#include "health/xid_info.h"

namespace gpumuster::health {
namespace {

constexpr std::string_view kCountMetric = "DCGM_FI_DEV_COUNT";
constexpr std::string_view kActivityMetric = "DCGM_FI_PROF_GR_ENGINE_ACTIVE";
constexpr double kMebibyteUnit = 1 << 20;

struct Metric {
  Gauge gauge;
  double unit = 1;
  bool isAmd = false;
  /// It stands in where the card lacks the gauge's usual metric.
  bool isSecondBest = false;
};

const std::map<std::string, Metric, std::less<>>& exporterMetrics() {
  static const auto kMetrics = [] {
    std::map<std::string, Metric, std::less<>> all{
        {std::string(kActivityMetric), {Gauge::Utilization, 100, false, true}}};
    for (const GaugeInfo& info : gaugeTable()) {
      for (const std::string_view name : {info.dcgmName, info.dcgmAlias}) {
        if (!name.empty()) all.emplace(fmt::format("DCGM_FI_DEV_{}", name), Metric{info.gauge, info.dcgmUnit});
      }
    }
    const std::map<std::string, Metric> amd{{"gpu_health", {Gauge::Healthy}},
                                            {"gpu_ecc_correct_total", {Gauge::EccCorrected}},
                                            {"gpu_ecc_uncorrect_total", {Gauge::EccUncorrected}},
                                            {"gpu_edge_temperature", {Gauge::Temperature}},
                                            {"gpu_junction_temperature", {Gauge::Temperature, 1, true, true}},
                                            {"gpu_memory_temperature", {Gauge::MemoryTemperature}},
                                            {"gpu_gfx_activity", {Gauge::Utilization}},
                                            {"gpu_used_vram", {Gauge::MemoryUsed, kMebibyteUnit}},
                                            {"gpu_total_vram", {Gauge::MemoryTotal, kMebibyteUnit}},
                                            {"gpu_package_power", {Gauge::Power}},
                                            {"pcie_replay_count", {Gauge::PcieReplays}}};
    for (auto [name, metric] : amd) {
      metric.isAmd = true;
      all.insert({{name, metric}, {"amd_" + name, metric}});
    }
    return all;
  }();
  return kMetrics;
}

// DCGM's marks for "no value", as 32-bit, 64-bit or floating-point numbers.
bool isBlank(double value) { return (value >= 2147483632.0 && value <= 2147483647.0) || value >= 140737488355328.0; }

std::pair<std::string, std::string> firstLabel(const Series& series, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const auto value = labelValue(series.labels, name); !value.empty()) return {name, printable(value, 253)};
  }
  return {};
}

std::pair<std::string, std::string> cardLabel(const Series& series) {
  return firstLabel(series, {"UUID", "uuid", "gpu_uuid", "pci_bus_id", "gpu", "gpu_id"});
}

CardId cardIdOf(const Series& series) {
  CardId id{firstLabel(series, {"UUID", "uuid", "gpu_uuid"}).second,
            canonicalPciAddress(labelValue(series.labels, "pci_bus_id"))};
  if (id.empty()) id.uuid = "#" + cardLabel(series).second;
  return id;
}

std::string machineKey(const Series& series) {
  const std::string host = firstLabel(series, {"node", "kubernetes_node", "Hostname", "hostname"}).second;
  // An exporter on the host's network, or outside Kubernetes, may call every machine "localhost".
  return fmt::format("{}\n{}\n{}", labelValue(series.labels, "cluster"), host,
                     host.empty() || host == "localhost" ? labelValue(series.labels, "instance") : "");
}

// Unless honorLabels is set, `pod` is the exporter's own and the workload's is `exported_pod`.
std::string workloadOf(const Series& series) {
  const auto [label, pod] = firstLabel(series, {"exported_pod", "pod", "pod_name"});
  if (pod.empty() || (label == "pod" && contains(pod, "exporter"))) return "";
  return firstLabel(series, {label == "exported_pod" ? "exported_namespace" : "namespace", "pod_namespace"}).second +
         '/' + pod;
}

void sumInstances(const std::map<std::string, std::map<Gauge, double>>& instances, Readings& readings) {
  double busy = 0;
  double weights = 0;
  for (auto [id, gauges] : instances) {
    for (const Gauge gauge : {Gauge::MemoryUsed, Gauge::MemoryFree}) {
      if (gauges.contains(gauge)) readings.add(gauge, gauges[gauge]);
    }
    if (!gauges.contains(Gauge::Utilization)) continue;
    const double weight = std::max(gauges[Gauge::MemoryUsed] + gauges[Gauge::MemoryFree], 1.0);
    busy += gauges[Gauge::Utilization] * weight;
    weights += weight;
  }
  if (weights > 0) readings.set(Gauge::Utilization, busy / weights);
}

}  // namespace

std::vector<std::string> exporterNames(Gauge gauge) {
  std::vector<std::string> names;
  for (const auto& [name, metric] : exporterMetrics()) {
    if (metric.gauge == gauge) names.push_back(name);
  }
  return names;
}

std::vector<std::string> exporterNames() {
  std::vector<std::string> names{std::string(kCountMetric)};
  for (const auto& [name, metric] : exporterMetrics()) names.push_back(name);
  return names;
}

ExporterReadings::Machine& ExporterReadings::machineOf(const Series& series) {
  const auto [entry, isNew] = machines_.try_emplace(machineKey(series));
  HealthSample& healthSample = entry->second.healthSample;
  if (contains(labelValue(series.labels, "pod"), "exporter"))
    healthSample.pod = firstLabel(series, {"namespace"}).second + '/' + firstLabel(series, {"pod"}).second;
  if (!isNew) return entry->second;
  for (const char* label : {"node", "kubernetes_node", "Hostname", "hostname", "instance"}) {
    const std::string name = firstLabel(series, {label}).second;
    if (!name.empty() && name != "localhost") healthSample.hostNames.push_back(name);
  }
  // gpumuster-node knows which of its cards are missing, and is no second opinion on them.
  healthSample.listsEveryCard = labelValue(series.labels, "source") != "gpumuster";
  return entry->second;
}

ExporterReadings::Card* ExporterReadings::find(const Series& series) {
  const auto machine = machines_.find(machineKey(series));
  if (machine == machines_.end()) return nullptr;
  const auto card = machine->second.cards.find(cardLabel(series).second);
  return card == machine->second.cards.end() ? nullptr : &card->second;
}

void ExporterReadings::add(const Series& series) {
  const auto metric = exporterMetrics().find(series.name());
  const bool isCount = series.name() == kCountMetric;
  if ((metric == exporterMetrics().end() && !isCount) || cardLabel(series).second.empty()) return;
  Machine& machine = machineOf(series);
  const auto value = series.latest() && !isBlank(*series.latest()) ? series.latest() : std::nullopt;
  if (isCount && value > 0 && value <= kMaxCards) machine.healthSample.claimedCards = std::llround(*value);
  if (isCount || (machine.cards.size() == kMaxCards && find(series) == nullptr)) return;

  const auto [gauge, unit, isAmd, isSecondBest] = metric->second;
  Card& card = machine.cards[cardLabel(series).second];
  card.matcher = cardLabel(series);
  card.sample.id.complete(cardIdOf(series));
  card.sample.vendor = isAmd ? "amd" : "nvidia";
  if (card.sample.product.empty())
    card.sample.product = firstLabel(series, {"modelName", "model_name", "card_model"}).second;
  if (const std::string pod = workloadOf(series);
      !pod.empty() && !isAmong(card.sample.pods, pod) && card.sample.pods.size() < kMaxCards)
    card.sample.pods.push_back(pod);
  // AMD's exporter gives zero for a sensor that the card lacks.
  if (!value || (isAmd && gauge == Gauge::Temperature && value == 0)) return;
  if (gauge == Gauge::Xid) addXidHistory(series);
  // A MIG instance's row has its own memory and activity, and repeats the board's other values.
  const auto instance = labelValue(series.labels, "GPU_I_ID");
  Readings& readings = card.sample.readings;
  if (!instance.empty() && (gauge == Gauge::MemoryUsed || gauge == Gauge::MemoryFree || gauge == Gauge::Utilization)) {
    card.instances[std::string(instance)][gauge] = *value * unit;
  } else if (!isSecondBest || !readings[gauge]) {
    readings.set(gauge, *value * unit);
  }
}

void ExporterReadings::addXidHistory(const Series& series) {
  Card* card = isAmong(exporterNames(Gauge::Xid), series.name()) ? find(series) : nullptr;
  if (card != nullptr)
    std::ranges::copy_if(series.points, std::back_inserter(card->xids),
                         [](auto point) { return !isBlank(point.value); });
}

void ExporterReadings::derive(const Series& series, Gauge gauge, bool adds) {
  Card* card = find(series);
  if (card == nullptr || !series.latest() || isBlank(*series.latest())) return;
  adds ? card->sample.readings.add(gauge, *series.latest()) : card->sample.readings.set(gauge, series.latest());
}

void ExporterReadings::addFirstSeen(const Series& series) {
  Card* card = find(series);
  if (card == nullptr || !(series.latest() > 0 && series.latest() < 1e11)) return;
  const WallTime time(std::chrono::seconds(std::llround(*series.latest())));
  card->firstSeen = std::min(card->firstSeen.value_or(time), time);
}

void ExporterReadings::addEarlier(const Series& series) {
  if (cardLabel(series).second.empty()) return;
  Machine& machine = machineOf(series);
  if (machine.earlier.size() == kMaxCards) return;
  machine.earlier[cardLabel(series).second] = cardIdOf(series);
  machine.indices.insert(firstLabel(series, {"gpu", "gpu_id"}).second);
}

void ExporterReadings::markStale(const Series& series) {
  Card* card = find(series);
  if (card != nullptr) *card = {{.id = card->sample.id, .vendor = card->sample.vendor, .error = "its samples are old"}};
}

std::vector<std::pair<std::string, std::string>> ExporterReadings::cardsWithXids() const {
  std::multimap<XidAction, const Card*, std::greater<>> byGravity;
  for (const auto& [key, machine] : machines_) {
    for (const auto& [name, card] : machine.cards) {
      const auto code = std::llround(card.sample.readings[Gauge::Xid].value_or(0));
      const XidInfo info = infoOf({std::string(kXid), code});
      if (code > 0) byGravity.emplace(info.isFallout ? XidAction::Replace : info.action, &card);
    }
  }
  std::vector<std::pair<std::string, std::string>> matchers;
  for (const auto& [gravity, card] : byGravity) matchers.push_back(card->matcher);
  return matchers;
}

// The gauge keeps its last code until the exporter restarts, which every reset and reboot makes it do. So the codes
// since its last zero or gap all stand, and each is dated by its first sample, if the card was seen before that.
void ExporterReadings::addXids(const Card& card, HealthSample& healthSample) {
  constexpr Duration kLongestPause = 5min;
  std::vector<Series::Point> points = card.xids;
  std::ranges::stable_sort(points, {}, &Series::Point::time);
  if (points.empty() || points.back().value <= 0) return;
  std::size_t first = points.size() - 1;
  while (first > 0 && points[first - 1].value > 0 && points[first].time - points[first - 1].time <= kLongestPause)
    --first;
  LogDigest& digest = healthSample.log ? *healthSample.log : healthSample.log.emplace();
  for (std::size_t index = first; index < points.size(); ++index) {
    const auto [time, value] = points[index];
    if ((index > first && value == points[index - 1].value) || value > 1e6) continue;
    const bool isDated = index > 0 || (card.firstSeen && *card.firstSeen + 2min < time);
    record(digest,
           {.kind = std::string(isDated ? kXid : kUndatedXid),
            .code = std::llround(value),
            .device = card.sample.id,
            .line = fmt::format("the exporter's XID gauge {} {}",
                                isDated ? "changed to" : "has read, for an unknown time,", value)},
           time);
  }
}

HealthSamples ExporterReadings::finish() && {
  // An exporter's pod can come back under another name.
  Names current;
  for (const auto& [key, machine] : machines_) {
    for (const auto& [name, card] : machine.cards) current.insert(card.sample.id.uuid);
  }
  HealthSamples all;
  for (auto& [key, machine] : machines_) {
    std::erase_if(machine.earlier,
                  [&](const auto& one) { return one.first.starts_with("GPU-") && current.contains(one.first); });
    if (machine.cards.empty() && machine.earlier.empty()) continue;
    HealthSample& healthSample = all.emplace_back(std::move(machine.healthSample));
    for (auto& [name, card] : machine.cards) {
      Readings& readings = card.sample.readings;
      sumInstances(card.instances, readings);
      if (!readings[Gauge::MemoryTotal] && readings[Gauge::MemoryUsed] && readings[Gauge::MemoryFree])
        readings.set(Gauge::MemoryTotal, *readings[Gauge::MemoryUsed] + *readings[Gauge::MemoryFree]);
      addXids(card, healthSample);
      healthSample.cards.push_back(std::move(card.sample));
    }
    // A card that was swapped leaves as many places as before.
    const bool isShort = machine.indices.size() > machine.cards.size();
    for (const auto& [name, id] : machine.earlier) {
      if (machine.cards.empty()) healthSample.cards.push_back({.id = id, .error = "its exporter is down"});
      if (isShort && !machine.cards.empty() && !machine.cards.contains(name)) healthSample.vanished.push_back(id);
    }
    if (machine.cards.empty() && !machine.earlier.empty())
      healthSample.problem = "the machine's exporter is down, or exports no card";
    healthSample.listsEveryCard = healthSample.listsEveryCard && !machine.cards.empty();
  }
  return all;
}

Capture readExporter(std::string_view text) {
  ExporterReadings readings;
  std::optional<WallTime> latest;
  const auto add = [&](const Series& series) {
    readings.add(series);
    if (!series.points.empty()) latest = std::max(latest, std::optional(series.points.back().time));
  };
  const std::string_view head = trim(headOf(text));
  std::string problem;
  if (head.starts_with('{') &&
      (contains(head.substr(0, 200), "\"resultType\"") || contains(head.substr(0, 200), "\"errorType\""))) {
    const auto warnings = readQueryReply(text, add);
    problem = warnings ? join(*warnings, "; ") : warnings.error().message;
  } else if (const auto begins = [&](const char* start) { return hasLineWith(text, start); };

             std::ranges::any_of(std::array{"DCGM_FI_", "# HELP ", "# TYPE ", "gpu_health{", "amd_gpu_",
                                            "volcano_vgpu_", "hami_", "GPUDevice"},
                                 begins)) {
    TRY(readScrape(text, add));
  } else {
    return std::nullopt;
  }
  HealthSamples all = std::move(readings).finish();
  if (all.empty()) all.push_back({.problem = problem.empty() ? "it holds no GPU series" : problem});
  for (HealthSample& one : all) {
    one.asOf = latest;
    // An answer holds only what was asked for.
    one.listsEveryCard = one.listsEveryCard && !head.starts_with('{');
  }
  return all;
}

}  // namespace gpumuster::health
