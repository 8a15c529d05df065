#include "labels/gfd.h"

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "labels/gfd_values.h"
#include "labels/hardware_facts.h"

namespace gpumuster::labels {
namespace {

constexpr const char* kPlatform = "gfd/platform";
constexpr const char* kResources = "gfd/resources";
constexpr const char* kVgpu = "gfd/vgpu";
constexpr const char* kPublished = "gfd/published";
constexpr const char* kPublishedVgpu = "gfd/published-vgpu";
constexpr const char* kTimestamp = "nvidia.com/gfd.timestamp";

// Anyone can give a NodeFeature the name of GFD's, so it counts only where an administrator has put or allowed it.
bool mayHoldGfd(const std::string& namespaceName, const LabelInputs& inputs, const Settings& settings) {
  return !settings.nfd->master.denyNodeFeatureLabels && isTrustedNamespace(namespaceName, inputs, settings);
}

// A real GFD writes a NodeFeature, or a feature file.
Labels publishedByGfd(const NodeState& state, const LabelInputs& inputs, const Settings& settings) {
  Labels published;
  const NodeReport* report = state.report();
  if (const StoredFeature* local =
          report != nullptr && report->features ? report->features->find("local.label") : nullptr) {
    published = local->unpack().value_or(Feature()).attributes.value_or(Labels());
    if (!published.contains("nvidia.com/gpu.product") && !published.contains(kTimestamp)) published.clear();
  }
  for (const auto& object : state.features) {
    if (object->name == "nvidia-features-for-" + state.node->name &&
        mayHoldGfd(object->namespaceName, inputs, settings))
      overlay(published, object->labels.copy());
  }
  std::erase_if(published, [](const auto& entry) {
    return !isGfdKey(entry.first) || labelSyntaxError(entry.first, entry.second);
  });
  return published;
}

bool isNvidiaCard(const PciDevice& device) { return device.role == PciRole::Gpu && device.vendorId == kNvidiaVendorId; }

// Cards that are passed through have no driver to ask, so the bus stands in for NVML, with GFD's placeholders.
NvmlSection describePassedThrough(const PciSection& pci) {
  NvmlSection standIn{"unknown.unknown.unknown", "0.0"};
  for (const PciDevice& device : pci.devices) {
    if (!isNvidiaCard(device) || !device.isPassedThrough()) continue;
    NvmlDevice& card = standIn.devices.emplace_back(NvmlDevice{
        .pciAddress = device.address, .name = device.name.empty() ? "10de-" + device.deviceId : device.name});
    if (device.windowBytes)
      card.memoryBytes = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(*device.windowBytes)));
  }
  return standIn;
}

class GfdPlanner {
 public:
  GfdPlanner(const NodeState& state, const LabelInputs& inputs, const Settings& settings, Plan& plan)
      : state_(state),
        node_(*state.node),
        inputs_(inputs),
        settings_(settings),
        plan_(plan),
        published_(publishedByGfd(state, inputs, settings)) {}

  void run() {
    const std::string absence = describeNode();
    for (const char* name : {"cuda.", "gfd.", "gpu.", "mig", "mps.", "vgpu."})
      plan_.wanted.misses.push_back({std::string("nvidia.com/") + name, true, absence});
    for (const auto& [key, value] : published_) {
      want({{key, value}}, key.starts_with("nvidia.com/vgpu.") ? kPublishedVgpu : kPublished,
           "a real GPU Feature Discovery publishes it", Ownership::Own);
    }
  }

 private:
  void want(const Labels& labels, const char* origin, const std::string& reason, Ownership claim) {
    for (const auto& [key, value] : labels) plan_.wanted.add(Field::Label, key, {value, origin, reason, claim});
  }

  std::string keepAll(std::string reason) {
    plan_.wanted.markUnsure("gfd/", reason);
    return reason;
  }

  // Returns why any other label is not given.
  std::string describeNode() {
    const NodeReport* report = state_.report();
    if (report == nullptr) return keepAll("the node has no report");
    const std::vector<PciDevice> bus = report->pci ? report->pci->devices : std::vector<PciDevice>();
    const auto needsNvml = [](const PciDevice& one) {
      return one.isUnread() || (isNvidiaCard(one) && !one.isPassedThrough());
    };
    const bool expectsNvml = !report->pci || std::ranges::any_of(bus, needsNvml);
    const bool byNvml = report->nvml && !report->nvml->devices.empty();
    if (!byNvml && !expectsNvml && std::ranges::none_of(bus, isNvidiaCard)) return "the node reports no NVIDIA card";
    if (!byNvml && expectsNvml) {
      const SectionProblem* problem = report->problemWith("nvml");
      return keepAll(problem != nullptr ? problem->reason : "NVML describes no card here just now");
    }

    const NvmlSection nvml = byNvml ? *report->nvml : describePassedThrough(*report->pci);
    std::vector<NvmlDevice> cards = nvml.devices;
    std::erase_if(cards, [](const NvmlDevice& card) {
      return card.lost || card.name == "DGX Display" || card.name == "NVIDIA DGX Display";
    });
    if (std::ranges::all_of(nvml.devices, &NvmlDevice::lost))
      want({{"nvidia.com/gpu.count", "0"}}, kResources, "every card is lost", Ownership::Own);
    // A card that NVML has never described in full may be of any model.
    const auto isVague = [](const NvmlDevice& card) {
      return card.name.empty() || (!card.error.empty() && card.computeCapability.empty());
    };
    if (std::ranges::any_of(cards, isVague)) {
      claim_ = Ownership::Provisional;
      keepAll("NVML cannot describe every card");
    }
    std::erase_if(cards, [](const NvmlDevice& card) { return card.name.empty(); });
    if (cards.empty()) return keepAll("NVML can describe no card");

    const std::string source = byNvml ? "NVML" : "the PCI bus, where the cards are bound to vfio";
    Labels platform = platformLabels(*report, nvml, cards);
    if (!byNvml) platform.emplace("nvidia.com/gpu.family", "undefined");
    const auto hasClass = [&](const NvmlDevice& card) {
      const PciDevice* device = report->pci ? report->pci->find(card.pciAddress) : nullptr;
      return device != nullptr && !device->isUnread();
    };
    if (!std::ranges::all_of(cards, hasClass)) {
      const auto mode = platform.extract("nvidia.com/gpu.mode");
      want({{mode.key(), mode.mapped()}}, kPlatform, "a card's PCI class cannot be read", Ownership::Provisional);
    }
    want(platform, kPlatform, "from " + source, claim_);
    wantVgpu(*report);
    return wantResources(cards, source);
  }

  void keepVgpu(const std::string& reason) {
    for (const char* origin : {kVgpu, kPublishedVgpu}) plan_.wanted.markUnsure(origin, reason);
  }

  void wantVgpu(const NodeReport& report) {
    Labels labels{{"nvidia.com/vgpu.present", "false"}};
    for (const PciDevice& device : report.pci ? report.pci->devices : std::vector<PciDevice>()) {
      if (!isNvidiaCard(device)) continue;
      if (!device.vgpu) return keepVgpu("reading a card's PCI configuration takes CAP_SYS_ADMIN");
      if (!device.vgpu->present) continue;
      labels["nvidia.com/vgpu.present"] = "true";
      if (device.vgpu->hostDriverVersion.empty()) continue;
      labels["nvidia.com/vgpu.host-driver-version"] = device.vgpu->hostDriverVersion;
      labels["nvidia.com/vgpu.host-driver-branch"] = device.vgpu->hostDriverBranch;
    }
    if (!report.pci) keepVgpu("the PCI bus cannot be read");
    want(labels, kVgpu, "from the cards' PCI configuration", report.pci ? Ownership::Own : Ownership::Provisional);
  }

  // The defaults must not replace what another writer derived from settings that gpumuster was not shown.
  [[nodiscard]] bool showsForeignSettings() const {
    return std::ranges::any_of(node_.labels, [&](const auto& label) {
      const auto& [key, value] = label;
      const bool telling =
          key == "nvidia.com/mig.strategy" || (key.starts_with("nvidia.com/") && key.ends_with(".sharing-strategy"));
      return telling && value != "none" && labelValue(plan_.owned[Field::Label], key) != kResources;
    });
  }

  [[nodiscard]] Result<GpuSharing> usableSharing(const std::vector<NvmlDevice>& cards) const {
    GpuSharing sharing = TRY(sharingOf(node_, inputs_, settings_));
    if (sharing.source.empty() && showsForeignSettings()) {
      return invalid(
          "nodes are labelled for MIG or sharing, and there is no ClusterPolicy; pass --mig-strategy or "
          "--device-plugin-configmap");
    }
    if (sharing.strategy == "mps" &&
        std::ranges::any_of(cards, [](const NvmlDevice& card) { return card.migEnabled == true; })) {
      return invalid("{}: MPS cannot share a node that has MIG enabled", sharing.source);
    }
    return sharing;
  }

  std::string wantResources(const std::vector<NvmlDevice>& cards, const std::string& source) {
    const auto sharing = usableSharing(cards);
    // The time stands for the start of discovery, so a restart must not move it.
    const auto existing = labelValue(node_.labels, kTimestamp);
    if (const auto created = state_.stored->created;
        (isDigits(existing) || created) && !(sharing && sharing->noTimestamp)) {
      const std::string stamp =
          isDigits(existing) ? std::string(existing) : std::to_string(created->time_since_epoch() / 1s);
      want({{kTimestamp, stamp}}, kPlatform, "when the node was first discovered", Ownership::Own);
    }
    if (sharing) {
      const std::string settings = sharing->source.empty() ? "the default settings" : sharing->source;
      want(resourceLabels(cards, *sharing), kResources, fmt::format("from {}, with {}", source, settings), claim_);
      return fmt::format("it does not follow from {} with {} (MIG strategy {})", source, settings,
                         sharing->migStrategy);
    }

    const std::string reason = sharing.error().message;
    if (published_.empty())
      plan_.wanted.problems.push_back(
          {Problem::Kind::InputUnusable, reason + "; the GPU labels that depend on it stay as they are"});
    plan_.wanted.markUnsure(kResources, reason);
    if (published_.empty()) plan_.wanted.markUnsure(kPublished, reason);
    Labels guesses = resourceLabels(cards, {});
    for (const char* key : {"nvidia.com/gpu.replicas", "nvidia.com/gpu.sharing-strategy", "nvidia.com/mps.capable"})
      guesses.erase(key);
    want(guesses, kResources, fmt::format("from {} alone: {}", source, reason), Ownership::Provisional);
    return reason;
  }

  const NodeState& state_;
  const Node& node_;
  const LabelInputs& inputs_;
  const Settings& settings_;
  Plan& plan_;
  const Labels published_;
  Ownership claim_ = Ownership::Own;
};

}  // namespace

void wantGfdLabels(const NodeState& state, const LabelInputs& inputs, const Settings& settings, Plan& plan) {
  GfdPlanner(state, inputs, settings, plan).run();
}

}  // namespace gpumuster::labels
