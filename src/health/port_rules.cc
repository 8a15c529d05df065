#include "health/port_rules.h"

#include <algorithm>

#include "base/text.h"

namespace gpumuster::health {
namespace {

constexpr const char* kCheckCable = "check the cable, the transceivers and the switch's port";

void addCounterFaults(const PortSample& port, std::vector<Fault>& faults) {
  constexpr double kFlaps = 3;
  for (const auto& counter : port.counters) {
    const auto* rule = std::ranges::find(kPortCounterRules, counter.name, &PortCounterRule::file);
    if (rule == kPortCounterRules.end() || counter.rise <= rule->allowed) continue;
    const bool flaps = rule == kPortCounterRules.begin() && counter.rise >= kFlaps;
    faults.push_back({flaps ? "infiniband-flapping" : "infiniband-errors",
                      rule->severity,
                      flaps ? "an InfiniBand port keeps going down" : "an InfiniBand port has new errors",
                      kCheckCable,
                      {fmt::format("{}: {} rose by {:.0f} within {}", port.name, cut(counter.name, "/").second,
                                   counter.rise, formatDuration(rule->window))}});
  }
}

}  // namespace

std::vector<Fault> portFaults(std::span<const PortSample> ports, const Limits& limits) {
  std::vector<Fault> faults;
  std::vector<std::string> lacking;
  for (const PortSample& port : ports) {
    const bool isSlow = port.gigabits && port.gigabits < limits.portGigabits;
    const std::string said =
        port.active ? fmt::format("{}: {} Gb/s", port.name, port.gigabits.value_or(0)) : port.name + ": " + port.state;
    if (!port.active || isSlow) lacking.push_back(said);
    if (!port.active && port.wasActive)
      faults.push_back(
          {"infiniband-down", Severity::Warning, "an InfiniBand port that was active is down", kCheckCable, {said}});
    if (port.active || port.wasActive) addCounterFaults(port, faults);
  }
  if (const std::int64_t good = std::ssize(ports) - std::ssize(lacking); good < limits.activePorts) {
    lacking.insert(lacking.begin(), fmt::format("{} of {} are active{}", good, limits.activePorts,
                                                limits.portGigabits > 0 ? " at the expected rate" : ""));
    faults.push_back(
        {"infiniband-too-few", Severity::Failed, "fewer InfiniBand ports work than expected", kCheckCable, lacking});
  }
  return faults;
}

}  // namespace gpumuster::health
