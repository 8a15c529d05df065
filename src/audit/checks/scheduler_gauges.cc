#include "audit/checks/scheduler_gauges.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "audit/check.h"
#include "base/text.h"

namespace gpumuster::audit {
namespace {

using ledger::Scheme;

constexpr FindingCode kGaugesDiffer{
    .name = "gauges-differ",
    .when =
        "No replica of Volcano's or HAMi's scheduler agrees with the ledger, or one charges a pod that holds nothing."};

enum class Amount : std::uint8_t { Holders, Memory, Cores, OfPod };

struct SchedulerGauge {
  std::string_view name;
  Scheme scheme;
  Amount amount;
};

constexpr auto kSchedulerGauges = std::to_array<SchedulerGauge>({
    {"volcano_vgpu_device_shared_number", Scheme::VolcanoVgpu, Amount::Holders},
    {"volcano_vgpu_device_allocated_memory", Scheme::VolcanoVgpu, Amount::Memory},
    {"volcano_vgpu_device_allocated_cores", Scheme::VolcanoVgpu, Amount::Cores},
    {"volcano_vgpu_device_memory_allocation_for_a_certain_pod", Scheme::VolcanoVgpu, Amount::OfPod},
    {"hami_gpu_shared_count", Scheme::Hami, Amount::Holders},
    {"hami_gpu_memory_allocated_bytes", Scheme::Hami, Amount::Memory},
    {"hami_gpu_core_allocated_ratio", Scheme::Hami, Amount::Cores},
    {"hami_vgpu_memory_allocated_bytes", Scheme::Hami, Amount::OfPod},
    {"GPUDeviceSharedNum", Scheme::Hami, Amount::Holders},
    {"GPUDeviceMemoryAllocated", Scheme::Hami, Amount::Memory},
    {"GPUDeviceCoreAllocated", Scheme::Hami, Amount::Cores},
    {"vGPUMemoryAllocated", Scheme::Hami, Amount::OfPod},
});

std::string_view anyLabel(const health::Series& series, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const auto value = labelValue(series.labels, name); !value.empty()) return value;
  }
  return {};
}

std::string_view cardIdIn(const health::Series& series) {
  return anyLabel(series, {"devID", "device_uuid", "deviceuuid"});
}

// What one scheduler's gauges say of one card. Each of its replicas has its own series.
struct GaugedCard {
  std::map<const SchedulerGauge*, std::vector<double>> values;
  Names pods;
};

double amountIn(const ledger::CardAccount& account, const ledger::Registration& registration, Amount amount) {
  ledger::Charge held;
  for (const ledger::Holding& holding : account.holdings) {
    if (holding.scheme == registration.scheme) held += holding.charge;
  }
  if (amount != Amount::Memory) return amount == Amount::Cores ? held.cores : static_cast<double>(held.slots);
  const std::int64_t units = held.memoryBytes / (registration.scheme == Scheme::Hami ? 1 : registration.unitBytes);
  return static_cast<double>(units);
}

std::vector<std::string> differences(const GaugedCard& gauged, const ledger::CardAccount* account, Scheme scheme) {
  std::vector<std::string> evidence;
  for (const auto& [gauge, values] : gauged.values) {
    const double expected = account != nullptr ? amountIn(*account, *account->registration(scheme), gauge->amount) : 0;
    if (std::ranges::none_of(values, [&](double value) { return std::abs(value - expected) < 1; }))
      evidence.push_back(
          fmt::format("{}: {:.0f} in the gauge, {:.0f} by the pods", gauge->name, values.front(), expected));
  }
  for (const std::string& pod : gauged.pods) {
    const auto isIt = [&](const ledger::Holding& holding) { return holding.podName() == pod; };
    if (account == nullptr || std::ranges::none_of(account->holdings, isIt))
      evidence.push_back(fmt::format("the pod {} is charged, and holds nothing of the card", pod));
  }
  return evidence;
}

void addDifferences(const std::string& node, const std::string& card, Scheme scheme, std::vector<std::string> evidence,
                    Report& report) {
  if (evidence.empty()) return;
  const char* scheduler = scheme == Scheme::Hami ? "HAMi" : "Volcano";
  report.raise(kGaugesDiffer,
               {.node = node,
                .gpu = card,
                .summary = fmt::format("{}'s gauges differ from what the pods hold", scheduler),
                .evidence = std::move(evidence),
                .action = fmt::format("if a second audit agrees, restart {}'s scheduler; 'gpumuster serve "
                                      "--compat-metrics' exports gauges that do not drift",
                                      scheduler)});
}

void compareGauges(const Subject& subject, Report& report) {
  // By scheme and the card's id; with the node that the gauges name.
  std::map<std::pair<Scheme, std::string>, std::pair<std::string, GaugedCard>> gauged;
  for (const health::Series& series : subject.schedulerGauges) {
    const auto* gauge = std::ranges::find(kSchedulerGauges, series.name(), &SchedulerGauge::name);
    const std::string id(cardIdIn(series));
    if (gauge == kSchedulerGauges.end() || id.empty() || !series.latest()) continue;
    auto& [node, card] = gauged[{gauge->scheme, id}];
    node = anyLabel(series, {"NodeName", "nodeid", "nodename", "exported_node", "node"});
    if (gauge->amount != Amount::OfPod) card.values[gauge].push_back(*series.latest());
    if (gauge->amount == Amount::OfPod && series.latest() > 0)
      card.pods.emplace(anyLabel(series, {"podName", "podname", "exported_pod", "pod"}));
  }
  for (const auto& node : subject.ledger.nodes) {
    for (const ledger::CardAccount& account : node->cards) {
      for (const ledger::Registration& registration : account.registrations) {
        const Scheme scheme = registration.scheme;
        if (scheme != Scheme::Hami && scheme != Scheme::VolcanoVgpu) continue;
        if (const auto entry = gauged.extract({scheme, registration.id}))
          addDifferences(node->node().name, account.id, scheme, differences(entry.mapped().second, &account, scheme),
                         report);
      }
    }
  }
  for (const auto& [key, entry] : gauged) {
    if (!subject.fleet.nodes.empty())
      addDifferences(entry.first, key.second, key.first, differences(entry.second, nullptr, key.first), report);
  }
}

template <Scheme kScheme>
std::string whyGaugesAreMissing(const Subject& subject) {
  const auto isOfScheme = [](const health::Series& series) {
    const auto* gauge = std::ranges::find(kSchedulerGauges, series.name(), &SchedulerGauge::name);
    return gauge != kSchedulerGauges.end() && gauge->scheme == kScheme && !cardIdIn(series).empty() && series.latest();
  };
  const auto usesScheme = [](const auto& node) {
    return std::ranges::any_of(node->cards, [](const auto& card) { return card.registration(kScheme) != nullptr; });
  };
  if (std::ranges::any_of(subject.schedulerGauges, isOfScheme) ||
      std::ranges::none_of(subject.ledger.nodes, usesScheme))
    return "";
  return fmt::format("{}'s were not read; name them with --metrics or --prometheus", ledger::schemeName(kScheme));
}

}  // namespace

std::vector<std::string> schedulerGaugeNames() {
  std::vector<std::string> names;
  for (const SchedulerGauge& gauge : kSchedulerGauges) names.emplace_back(gauge.name);
  return names;
}

Check schedulerGaugesCheck() {
  return {.title = "The schedulers' gauges",
          .codes = {kGaugesDiffer},
          .inputs = {{"gauges", "Volcano's metrics, where it runs", whyGaugesAreMissing<Scheme::VolcanoVgpu>},
                     {"gauges", "HAMi's metrics, where it runs", whyGaugesAreMissing<Scheme::Hami>}},
          .onFleet = compareGauges};
}

}  // namespace gpumuster::audit
