#include "labels/hardware_facts.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "labels/gfd_values.h"
#include "labels/records.h"
#include "nfd/built_in.h"

namespace gpumuster::labels {
namespace {

// The feature whose built-in labels begin like this one; empty if there is none.
std::string featureGiving(std::string_view name) {
  static const auto kGroups = [] {
    nfd::FeatureView none;
    return nfd::builtInLabels(none, {});
  }();
  const auto group = std::ranges::find_if(kGroups, [&](const auto& one) { return name.starts_with(one.keyPrefix); });
  return group == kGroups.end() ? "" : group->feature;
}

// "pci-0302_10de.present" holds if one device has those values, whichever fields were chosen to name it.
bool hasDevice(std::string_view name, const std::vector<Labels>& devices) {
  const auto [id, property] = cut(cut(name, "-").second, ".");
  const auto parts = split(id, "_");
  return !parts.empty() && std::ranges::any_of(devices, [&](const Labels& device) {
    const auto isAnAttribute = [&](std::string_view part) {
      return std::ranges::any_of(device, [&](const auto& attribute) { return attribute.second == part; });
    };
    return (property == "present" || (property == "sriov.capable" && device.contains("sriov_totalvfs"))) &&
           std::ranges::all_of(parts, isAnAttribute);
  });
}

std::optional<std::string> unfilteredValue(std::string_view name, const std::string& feature, nfd::FeatureView& own) {
  if (feature == "pci.device" || feature == "usb.device")
    return hasDevice(name, own.instances(feature)) ? std::optional<std::string>("true") : std::nullopt;
  const nfd::WorkerConfig everything{.labelSources = {std::string(cut(feature, ".").first)},
                                     .cpuidBlacklist = {},
                                     .kernelOptions = {std::string(cut(name, "kernel-config.").second)}};
  for (const auto& group : nfd::builtInLabels(own, everything)) {
    const auto label = std::ranges::find(group.labels, name, &nfd::BuiltInLabels::Label::key);
    if (label != group.labels.end()) return label->value;
  }
  return std::nullopt;
}

// GFD picks any one model of a node that has several, and under the MIG strategy "single" describes the instances.
bool fitsSomeCard(const std::string& key, const std::string& value, const std::vector<NvmlDevice>& cards) {
  const bool isDivided = std::ranges::any_of(cards, [](const NvmlDevice& card) { return card.migEnabled == true; });
  if (key.starts_with("nvidia.com/mig-")) return isDivided;
  if (isDivided && (key == "nvidia.com/gpu.count" || key == "nvidia.com/gpu.memory")) return true;
  return std::ranges::any_of(cards, [&](const NvmlDevice& card) {
    std::vector<NvmlDevice> ofModel = cards;
    std::erase_if(ofModel, [&](const NvmlDevice& other) { return other.name != card.name; });
    const Labels given = resourceLabels(ofModel, {});
    const auto own = labelValue(given, key);
    if (key == "nvidia.com/gpu.product") {
      const auto model = cut(isDivided ? cut(value, "-MIG-").first : value, "-SHARED").first;
      return model == own || (value.size() == kMaxLabelLength && own.starts_with(model));
    }
    const bool isOfSettings = key.ends_with(".replicas") || key.ends_with(".sharing-strategy") ||
                              key == "nvidia.com/mps.capable" || own.empty() || own == "undefined";
    return isOfSettings || own == value;
  });
}

}  // namespace

std::optional<Fact> builtInFact(const std::string& key, NodeFeatures& features) {
  if (!key.starts_with(kFeaturePrefix)) return std::nullopt;
  const std::string_view name = std::string_view(key).substr(kFeaturePrefix.size());
  const std::string feature = featureGiving(name);
  if (feature.empty()) return std::nullopt;
  if (features.section == nullptr) return Fact();
  if (auto value = unfilteredValue(name, feature, features.own)) return Fact{Truth::True, std::move(*value)};
  const bool isRead =
      features.worker->config.featureSources.contains(cut(feature, ".").first) && !features.own.isUnread(feature);
  return Fact{isRead ? Truth::False : Truth::Unknown};
}

bool isGfdKey(std::string_view key) {
  const auto [domain, name] = cut(key, "/");
  const auto begins = [name](const char* prefix) { return name.starts_with(prefix); };
  // The GPU operator and the MIG manager are steered by the second kind.
  return domain == "nvidia.com" &&
         std::ranges::any_of(std::array{"cuda.", "gfd.", "gpu.", "mig.", "mig-", "mps.", "vgpu."}, begins) &&
         std::ranges::none_of(std::array{"gpu.deploy.", "gpu.present", "gpu.workload.", "mig.config", "vgpu.config"},
                              begins);
}

Truth couldGfdGive(const std::string& key, const std::string& value, const NodeReport* report) {
  if (const Truth hasCard = hasNvidiaCard(report); hasCard != Truth::True) return hasCard;
  const auto isVague = [](const NvmlDevice& card) { return card.name.empty() || !card.error.empty(); };
  if (!report->nvml || report->nvml->devices.empty() || std::ranges::any_of(report->nvml->devices, isVague))
    return Truth::Unknown;
  const Labels platform = platformLabels(*report, *report->nvml, report->nvml->devices);
  // GFD reads these two from the files of its own container.
  const bool isComparable = platform.contains(key) && key != "nvidia.com/gpu.mode" && key != "nvidia.com/gpu.machine";
  const bool fits = isComparable ? platform.at(key) == value : fitsSomeCard(key, value, report->nvml->devices);
  return fits ? Truth::True : Truth::False;
}

Truth hasNvidiaCard(const NodeReport* report) {
  if (report == nullptr) return Truth::Unknown;
  if (report->nvml && !report->nvml->devices.empty()) return Truth::True;
  if (!report->pci) return Truth::Unknown;
  const auto& devices = report->pci->devices;
  const auto isNvidias = [](const PciDevice& one) {
    return one.role == PciRole::Gpu && one.vendorId == kNvidiaVendorId;
  };
  return std::ranges::any_of(devices, isNvidias)              ? Truth::True
         : std::ranges::any_of(devices, &PciDevice::isUnread) ? Truth::Unknown
                                                              : Truth::False;
}

}  // namespace gpumuster::labels
