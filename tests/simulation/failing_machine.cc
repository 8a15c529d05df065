#include "failing_machine.h"

#include "health/nvml_codes.h"

namespace gpumuster::simulation {
namespace {

constexpr Duration kReadingInterval = 15s;

}  // namespace

node::Observation FailingMachine::observe(bool withNvml, WallTime now) const {
  node::Observation observation = Machine().observe();
  observation.features.reset();
  KubeletSection& kubelet = observation.kubelet.value.emplace();
  for (std::size_t card = 0; card < kMostCards; ++card) {
    CardSample& sample = observation.localSample.nvml.value().cards.at(card);
    sample.id.uuid = observation.nvml.value().value.value().devices.at(card).uuid = uuidOf(card);
    const auto& fault = faults.at(card);
    sample.readings.set(Gauge::EccUncorrected, fault && fault->asks == Remedy::Reset ? 1 : 0);
    sample.readings.set(Gauge::RemapFailed, fault && fault->asks == Remedy::Inspect ? 1 : 0);
    if (fault && fault->asks == Remedy::Reboot) sample.readings.set(Gauge::DriverError, health::kErrorLost);
    if (!holders.at(card).empty())
      kubelet.assignments.push_back({"default", holders.at(card), "main", "nvidia.com/gpu", {uuidOf(card)}});
  }
  observation.localSample.nvmlAt = withNvml ? now : WallTime();
  if (!withNvml) observation.nvml.reset();
  if (!withNvml) observation.localSample.nvml.reset();
  return observation;
}

RepairingDaemon::RepairingDaemon(Network& network, FailingMachine& machine, const Hands& hands)
    : Program(network),
      machine_(machine),
      hands_(hands),
      health_(node::HostRoot("/nonexistent"), {}, [] {}),
      publisher_(
          link, process, {machine.name, "", kReadingInterval},
          [this] {
            work_.notify();
            agentWork_.notify();
          },
          network.dice.any(), &health_),
      agent_({link, process, *this, publisher_, health_, [this] { noticeChange(); }}, RepairLevel::Reboot),
      watcher_(link, process, kube::Collection::named(kindOf<Node>(), machine.name), publisher_, 1min,
               network.dice.any()) {
  process.start(watcher_);
  process.start(publisher_, &work_);
  process.start(agent_, &agentWork_);
  const auto scan = [this](const std::stop_token&) {
    publisher_.observe(machine_.observe(!agent_.holdsDriver(), process.wallTime()));
    return kReadingInterval;
  };
  process.start(scan, &changed_);
}

Result<> RepairingDaemon::reset(const std::string& uuid, const std::stop_token& stop) {
  if (stop.stop_requested()) return unavailable("it has crashed");
  auto outcome = hands_.reset(machine_, uuid == machine_.uuidOf(0) ? 0 : 1);
  process.wait(2s);
  return outcome;
}

Result<> RepairingDaemon::reboot(const std::stop_token& stop) {
  return stop.stop_requested() ? unavailable("it has crashed") : hands_.reboot(machine_);
}

}  // namespace gpumuster::simulation
