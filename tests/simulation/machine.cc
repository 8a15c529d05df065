#include "machine.h"

#include "../unit/support/temp_tree.h"
#include "node/features/reader.h"

namespace gpumuster::simulation {
namespace {

std::string addressOf(std::size_t slot) { return fmt::format("0000:{:02x}:00.0", 0x1a + slot); }

void makeSysfs(const Machine& machine, const TempTree& tree) {
  if (machine.flaw == Flaw::BusUnreadable) return void(tree.write("sys/bus/pci/devices", "not a directory"));
  for (std::size_t slot = 0; slot <= machine.cards; ++slot) {
    const std::string device = fmt::format("sys/bus/pci/devices/{}/", addressOf(slot));
    const bool isCard = slot < machine.cards;
    tree.link(device + "driver", isCard ? "../../drivers/nvidia" : "../../drivers/pcieport");
    if (machine.flaw == Flaw::CardUnreadable && slot + 1 == machine.cards) continue;
    tree.write(device + "vendor", isCard ? "0x10de" : "0x8086");
    tree.write(device + "device", isCard ? "0x2330" : "0x1234");
    tree.write(device + "class", isCard ? "0x030200" : "0x060400");
    for (const char* file : {"subsystem_vendor", "subsystem_device"}) tree.write(device + file, "0x10de");
  }
}

void addNvmlAnswer(const Machine& machine, node::Observation& observation) {
  HealthSample& healthSample = observation.localSample.nvml.emplace(HealthSample{.source = "nvml"});
  auto& [section, problem] = observation.nvml.emplace();
  if (machine.flaw == Flaw::NvmlHangs) healthSample.problem = problem = "NVML did not answer in time";
  if (machine.flaw == Flaw::NvmlHangs || machine.cards == 0) return;
  section = {"570.86.15", "12.8"};
  for (std::size_t slot = 0; slot < machine.cards; ++slot) {
    const NvmlDevice& card = section->devices.emplace_back(NvmlDevice{
        addressOf(slot), "2330", fmt::format("GPU-{}", slot), "NVIDIA H100 80GB HBM3", std::int64_t{80} << 30, false});
    healthSample.cards.push_back({.id = {card.uuid, card.pciAddress}, .vendor = "nvidia"});
    healthSample.cards.back().readings.set(Gauge::Temperature, 40);
  }
}

node::Observation read(const Machine& machine) {
  const TempTree tree;
  makeSysfs(machine, tree);
  const node::HostRoot root(tree.path());
  node::Observation observation = node::observeKernel(root);
  const std::string config = tree.write("nfd-worker.conf", "core: {featureSources: [pci], labelSources: [pci]}");
  observation.features = node::FeatureReader({config}).read(root, {}).section;
  addNvmlAnswer(machine, observation);
  // These name the tree, and a run must not depend on that.
  observation.cpu = {CpuSection{"amd64"}};
  observation.memory = {MemorySection{1 << 30}};
  if (!observation.pci.problem.empty()) observation.pci.problem = "it cannot be read";
  if (observation.features && observation.features->workerConfig)
    observation.features->workerConfig->name = "nfd-worker.conf";
  return observation;
}

}  // namespace

const node::Observation& Machine::observe() const {
  static const auto kObservations = [] {
    std::vector<node::Observation> all;
    for (std::size_t index = 0; index < (kMostCards + 1) * kFlaws; ++index)
      all.push_back(read({index / kFlaws, static_cast<Flaw>(index % kFlaws)}));
    return all;
  }();
  return kObservations[cards * kFlaws + static_cast<std::size_t>(flaw)];
}

}  // namespace gpumuster::simulation
