#include "node/nvml_child.h"

#include <dlfcn.h>
#include <sched.h>
#include <sys/mount.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "base/text.h"
#include "node/child.h"
#include "node/host_root.h"
#include "node/nvml_library.h"
#include "node/nvml_readings.h"
#include "node/use/nvml_watch.h"

namespace gpumuster::node {
namespace {

constexpr unsigned kMaxDevices = 256;

std::optional<std::int64_t> memorySize(unsigned long long bytes) {
  return bytes > 0 && bytes <= kMaxReportNumber ? std::optional<std::int64_t>(bytes) : std::nullopt;
}

// The profile follows from the sizes, and its suffix from the driver's list of profiles. Reading that list takes a
// privilege; without it, recent drivers still end an instance's name with the whole profile.
std::string migProfile(std::string_view name, const nvml::Attributes& attributes, std::optional<std::int64_t> cardBytes,
                       std::optional<std::string_view> suffix) {
  const auto named = cut(name, " MIG ").second;
  if (!cardBytes || attributes.gpuInstanceSlices == 0 || (!suffix && !named.empty())) return std::string(named);
  const double cardMebibytes = static_cast<double>(*cardBytes) / (1 << 20);
  const double eighths = std::ceil(8 * static_cast<double>(attributes.memoryMebibytes) / cardMebibytes);
  const bool partial = attributes.computeInstanceSlices != attributes.gpuInstanceSlices;
  return fmt::format("{}{}g.{:.0f}gb{}", partial ? fmt::format("{}c.", attributes.computeInstanceSlices) : "",
                     attributes.gpuInstanceSlices, std::round(eighths / 8 * std::ceil(cardMebibytes / 1024)),
                     suffix.value_or(""));
}

class DeviceQuery {
 public:
  explicit DeviceQuery(const Library& library) : library_(library) {}

  NvmlDevice run(unsigned index) && {
    if (const int code = library_.call("nvmlDeviceGetHandleByIndex_v2", index, &handle_); code != nvml::kSuccess) {
      noteFailure(code);
      return device_;
    }
    readAddress();
    check(library_.text("nvmlDeviceGetUUID", device_.uuid, handle_));
    check(library_.text("nvmlDeviceGetName", device_.name, handle_));
    if (nvml::Memory memory{}; check(library_.call("nvmlDeviceGetMemoryInfo", handle_, &memory))) {
      device_.memoryBytes = memorySize(memory.total);
    } else if (nvml::Memory2 newer{nvml::versionOf<nvml::Memory2>(2)};
               library_.call("nvmlDeviceGetMemoryInfo_v2", handle_, &newer) == nvml::kSuccess) {
      device_.memoryBytes = memorySize(newer.total);
    }
    if (unsigned number = 0; library_.call("nvmlDeviceGetMinorNumber", handle_, &number) == nvml::kSuccess)
      device_.minor = number;
    readCapability();
    readClique();
    readMig();
    return device_;
  }

 private:
  void noteFailure(int code) {
    if (device_.error.empty()) device_.error = library_.describe(code);
    device_.lost = device_.lost || code == nvml::kGpuIsLost || code == nvml::kGpuNotFound;
  }

  // What a card or driver does not offer is no failure.
  bool check(int code) {
    constexpr std::array kNoFailure{nvml::kSuccess, nvml::kNotSupported, nvml::kFunctionNotFound,
                                    nvml::kStructVersionRefused, nvml::kDeprecated};
    if (std::ranges::count(kNoFailure, code) == 0) noteFailure(code);
    return code == nvml::kSuccess;
  }

  void readAddress() {
    nvml::PciInfo pci{};
    if (!check(library_.call("nvmlDeviceGetPciInfo_v3", handle_, &pci))) return;
    // NVML writes "00000000:3B:00.0" where the kernel has "0000:3b:00.0". Only the text has the function number.
    const std::string busId = lowerCase(reportText({pci.busId.data(), strnlen(pci.busId.data(), pci.busId.size())}));
    const auto [domain, rest] = cut(busId, ":");
    device_.pciAddress = rest.empty() ? fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device)
                                      : fmt::format("{:04x}:{}", parseInteger(domain, 16).value_or(pci.domain), rest);
    if (pci.pciDeviceId != 0) device_.deviceId = fmt::format("{:04x}", pci.pciDeviceId >> 16);
  }

  void readCapability() {
    int major = 0;
    int minor = 0;
    if (check(library_.call("nvmlDeviceGetCudaComputeCapability", handle_, &major, &minor)) && major > 0) {
      device_.computeCapability = fmt::format("{}.{}", major, minor);
    }
  }

  void readClique() {
    nvml::FabricInfo2 versioned{nvml::versionOf<nvml::FabricInfo2>(2)};
    const nvml::FabricInfo& fabric = versioned.info;
    if (library_.call("nvmlDeviceGetGpuFabricInfoV", handle_, &versioned) != nvml::kSuccess &&
        !check(library_.call("nvmlDeviceGetGpuFabricInfo", handle_, &versioned.info)))
      return;
    if (fabric.state != nvml::kFabricCompleted || fabric.status != nvml::kSuccess ||
        fabric.clusterUuid == decltype(fabric.clusterUuid){})
      return;
    std::string cluster;
    for (std::size_t i = 0; i < fabric.clusterUuid.size(); ++i) {
      cluster += fmt::format("{}{:02x}", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", fabric.clusterUuid.at(i));
    }
    device_.clique = fmt::format("{}.{}", cluster, fabric.cliqueId);
  }

  std::optional<std::string_view> profileSuffix(nvml::Device instance) const {
    unsigned id = 0;
    nvml::GpuInstance gpuInstance = nullptr;
    nvml::GpuInstanceInfo info{};
    if (library_.call("nvmlDeviceGetGpuInstanceId", instance, &id) != nvml::kSuccess ||
        library_.call("nvmlDeviceGetGpuInstanceById", handle_, id, &gpuInstance) != nvml::kSuccess ||
        library_.call("nvmlGpuInstanceGetInfo", gpuInstance, &info) != nvml::kSuccess) {
      return std::nullopt;
    }
    for (unsigned index = 0; index < nvml::kProfileSuffixes.size(); ++index) {
      nvml::GpuInstanceProfileInfo profile{};
      const int code = library_.call("nvmlDeviceGetGpuInstanceProfileInfo", handle_, index, &profile);
      if (code == nvml::kSuccess && profile.id == info.profileId) return nvml::kProfileSuffixes.at(index);
    }
    return std::nullopt;
  }

  void readMig() {
    unsigned current = 0;
    unsigned pending = 0;
    if (!check(library_.call("nvmlDeviceGetMigMode", handle_, &current, &pending))) return;
    device_.migEnabled = current == 1;
    unsigned slots = 0;
    if (current != 1 || !check(library_.call("nvmlDeviceGetMaxMigDeviceCount", handle_, &slots))) return;

    for (unsigned slot = 0; slot < std::min(slots, kMaxDevices); ++slot) {
      nvml::Device instance = nullptr;
      const int code = library_.call("nvmlDeviceGetMigDeviceHandleByIndex", handle_, slot, &instance);
      if (code == nvml::kNotFound || code == nvml::kInvalidArgument || !check(code)) continue;
      MigInstance& mig = device_.migInstances.emplace_back();
      check(library_.text("nvmlDeviceGetUUID", mig.uuid, instance));
      std::string name;
      library_.text("nvmlDeviceGetName", name, instance);
      nvml::Attributes attributes{};
      if (check(library_.call("nvmlDeviceGetAttributes_v2", instance, &attributes))) {
        mig.units = {attributes.multiprocessors, attributes.gpuInstanceSlices, attributes.computeInstanceSlices,
                     attributes.copyEngines,     attributes.decoders,          attributes.encoders,
                     attributes.jpegEngines,     attributes.opticalFlowEngines};
      }
      mig.profile = migProfile(name, attributes, device_.memoryBytes, profileSuffix(instance));
      mig.memoryBytes = memorySize(attributes.memoryMebibytes << 20);
    }
  }

  const Library& library_;
  nvml::Device handle_ = nullptr;
  NvmlDevice device_;
};

Error explainStartFailure(const Library& library, int code) {
  printStartFailure(code);
  const Error error = unavailable("NVML did not start: {}", library.describe(code));
  if (code == nvml::kDriverNotLoaded) return error.withAdvice("load the nvidia kernel module");
  if (code == nvml::kVersionMismatch) return error.withAdvice("reload the driver or reboot to finish its upgrade");
  return error.withAdvice("check that nvidia-smi works, and that /dev/nvidia* can be opened");
}

Result<> query(const char* path) {
  void* handle = dlopen(path, RTLD_LAZY);
  if (handle == nullptr)
    return unavailable("NVML is not available ({}); install the NVIDIA driver, or pass --nvml-library", dlerror());
  const Library library(handle);
  if (const int code = library.call("nvmlInit_v2"); code != nvml::kSuccess) return explainStartFailure(library, code);

  NodeReport report;
  NvmlSection& section = report.nvml.emplace();
  library.text("nvmlSystemGetDriverVersion", section.driverVersion);
  if (int cuda = 0; library.call("nvmlSystemGetCudaDriverVersion", &cuda) == nvml::kSuccess) {
    section.cudaVersion = fmt::format("{}.{}", cuda / 1000, cuda % 1000 / 10);
  }
  unsigned count = 0;
  if (const int code = library.call("nvmlDeviceGetCount_v2", &count); code != nvml::kSuccess) {
    return explainStartFailure(library, code);
  }
  section.devices.assign(std::min(count, kMaxDevices), {.error = "NVML did not answer for this card"});
  for (unsigned index = 0; index < section.devices.size(); ++index) {
    printToParent(report);
    section.devices[index] = DeviceQuery(library).run(index);
  }
  printToParent(report);
  // Only now, so that a hang among these many calls costs no card its identity.
  for (unsigned index = 0; index < section.devices.size(); ++index) printSample(index, askSample(library, index));
  printCompletion();
  library.call("nvmlShutdown");
  return {};
}

// NVML opens /dev/nvidia* by name. Without the privilege to lend it the driver's, it gets this process's own.
void useDeviceFiles(const char* directory) {
  if (*directory == '\0' || unshare(CLONE_NEWNS) != 0) return;
  if (mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0)
    mount(directory, "/dev", nullptr, MS_BIND | MS_REC, nullptr);
}

}  // namespace

Result<> askNvml(const char* library, const char* devices) {
  useDeviceFiles(devices);
  return query(library);
}

bool measureWithNvml(const char* library, const char* devices, Duration step, Duration length) {
  useDeviceFiles(devices);
  void* handle = dlopen(library, RTLD_LAZY);
  if (handle != nullptr) watchNvml(Library(handle), step, length);
  return handle != nullptr;
}

}  // namespace gpumuster::node
