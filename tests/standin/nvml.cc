// A stand-in for NVIDIA's management library. It describes the machine in the file named by STANDIN_NVML:
//
//   init CODE                                    what nvmlInit returns
//   needs PATH                                   nvmlInit finds no driver unless PATH exists
//   gpu BUS_ID DEVICE_ID UUID MIB STATE NAME...  STATE is ok, mig, lost, hang or crash
//   instance UUID GPU_SLICES COMPUTE_SLICES MIB NAME...   a MIG instance of the card above it
//   profile INDEX                                the NVML_GPU_INSTANCE_PROFILE_* of the instance above it
//   capability MAJOR MINOR                       of the card above it; 9.0 by default
//   fabric BYTE CLIQUE STATE                     of the card above it; BYTE fills the cluster's UUID
//   reading NAME VALUE                           of the card above it; see kHealthy. A negative value is an error code
//   driver VERSION CUDA                          570.86.15 and 12080 by default
//
// A card's STATE may also be migoff, and its BUS_ID "none".
#include <nvml.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "node/nvml_abi.h"

namespace abi = gpumuster::node::nvml;

static_assert(sizeof(abi::PciInfo) == sizeof(nvmlPciInfo_t));
static_assert(offsetof(abi::PciInfo, domain) == offsetof(nvmlPciInfo_t, domain));
static_assert(offsetof(abi::PciInfo, pciDeviceId) == offsetof(nvmlPciInfo_t, pciDeviceId));
static_assert(offsetof(abi::PciInfo, busId) == offsetof(nvmlPciInfo_t, busId));
static_assert(sizeof(abi::Memory) == sizeof(nvmlMemory_t));
static_assert(sizeof(abi::Attributes) == sizeof(nvmlDeviceAttributes_t));
static_assert(offsetof(abi::Attributes, gpuInstanceSlices) == offsetof(nvmlDeviceAttributes_t, gpuInstanceSliceCount));
static_assert(offsetof(abi::Attributes, memoryMebibytes) == offsetof(nvmlDeviceAttributes_t, memorySizeMB));
static_assert(abi::kTextBufferSize >= NVML_DEVICE_UUID_V2_BUFFER_SIZE);
static_assert(abi::kInvalidArgument == NVML_ERROR_INVALID_ARGUMENT && abi::kNotSupported == NVML_ERROR_NOT_SUPPORTED);
static_assert(abi::kNotFound == NVML_ERROR_NOT_FOUND && abi::kDriverNotLoaded == NVML_ERROR_DRIVER_NOT_LOADED);
static_assert(abi::kFunctionNotFound == NVML_ERROR_FUNCTION_NOT_FOUND && abi::kGpuIsLost == NVML_ERROR_GPU_IS_LOST);
static_assert(abi::kVersionMismatch == NVML_ERROR_LIB_RM_VERSION_MISMATCH &&
              abi::kGpuNotFound == NVML_ERROR_GPU_NOT_FOUND);

static_assert(offsetof(abi::Attributes, jpegEngines) == offsetof(nvmlDeviceAttributes_t, sharedJpegCount));
static_assert(sizeof(abi::FabricInfo) == sizeof(nvmlGpuFabricInfo_t));
static_assert(offsetof(abi::FabricInfo, state) == offsetof(nvmlGpuFabricInfo_t, state));
static_assert(abi::kFabricCompleted == NVML_GPU_FABRIC_STATE_COMPLETED);
static_assert(sizeof(abi::GpuInstanceInfo) == sizeof(nvmlGpuInstanceInfo_t));
static_assert(offsetof(abi::GpuInstanceInfo, profileId) == offsetof(nvmlGpuInstanceInfo_t, profileId));
static_assert(sizeof(abi::GpuInstanceProfileInfo) == sizeof(nvmlGpuInstanceProfileInfo_t));
static_assert(std::string_view(abi::kProfileSuffixes[NVML_GPU_INSTANCE_PROFILE_1_SLICE_REV1]) == "+me");
static_assert(std::string_view(abi::kProfileSuffixes[NVML_GPU_INSTANCE_PROFILE_1_SLICE_REV2]).empty());

static_assert(abi::kInsufficientSize == NVML_ERROR_INSUFFICIENT_SIZE &&
              abi::kResetRequired == NVML_ERROR_RESET_REQUIRED);
static_assert(abi::versionOf<abi::Memory2>(2) == nvmlMemory_v2 &&
              offsetof(abi::Memory2, used) == offsetof(nvmlMemory_v2_t, used));
static_assert(abi::versionOf<abi::Margin>(1) == nvmlMarginTemperature_v1);
static_assert(abi::versionOf<abi::SramStatus>(1) == nvmlEccSramErrorStatus_v1);
static_assert(offsetof(abi::SramStatus, thresholdExceeded) == offsetof(nvmlEccSramErrorStatus_t, bThresholdExceeded));
static_assert(abi::versionOf<abi::FabricInfo2>(2) == nvmlGpuFabricInfo_v2);
static_assert(offsetof(abi::FabricInfo2, healthMask) == offsetof(nvmlGpuFabricInfo_v2_t, healthMask));
static_assert(sizeof(abi::FieldValue) == sizeof(nvmlFieldValue_t));
static_assert(offsetof(abi::FieldValue, status) == offsetof(nvmlFieldValue_t, nvmlReturn));
static_assert(abi::kFieldRecoveryAction == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION &&
              abi::kFieldMemoryTemperature == NVML_FI_DEV_MEMORY_TEMP);
static_assert(abi::kFieldFailedLinkRecoveries == NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS);
static_assert(abi::kFieldEffectiveLinkErrors == NVML_FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS);
#if NVML_API_VERSION >= 13
static_assert(abi::versionOf<abi::RepairStatus>(1) == nvmlRepairStatus_v1);
static_assert(abi::versionOf<abi::FabricInfo3>(3) == nvmlGpuFabricInfo_v3);
static_assert(offsetof(abi::FabricInfo3, healthSummary) == offsetof(nvmlGpuFabricInfo_v3_t, healthSummary));
#endif

const std::map<std::string, long long> kHealthy{
    {"temperature", 40}, {"margin", 47}, {"milliwatts", 70'000}, {"reasons", 1}, {"load", 0},     {"uncorrected", 0},
    {"pending", 0},      {"lanes", 16},  {"replays", 0},         {"links", 18},  {"recovery", 0}, {"unrepairable", 0}};

struct nvmlGpuInstance_st {
  unsigned id = 0;
  std::optional<unsigned> profile;
};

struct nvmlDevice_st {
  std::string busId;
  unsigned deviceId = 0;
  std::string uuid;
  unsigned long long mebibytes = 0;
  std::string state;
  std::string name;
  unsigned gpuSlices = 0;
  unsigned computeSlices = 0;
  std::vector<nvmlDevice_st> instances;
  nvmlGpuInstance_st gpuInstance;
  int major = 9;
  int minor = 0;
  std::optional<nvmlGpuFabricInfo_t> fabric;
  std::map<std::string, long long> readings = kHealthy;
};

namespace {

std::vector<nvmlDevice_st> cards;
std::string driverVersion = "570.86.15";
int cudaVersion = 12080;

// A profile's id is not its index.
unsigned profileId(unsigned index) { return 100 - index; }

void readDetail(const std::string& keyword, std::istream& words) {
  if (keyword == "driver") words >> driverVersion >> cudaVersion;
  if (keyword == "capability") words >> cards.back().major >> cards.back().minor;
  if (keyword == "profile") words >> cards.back().instances.back().gpuInstance.profile.emplace();
  if (std::string name; keyword == "reading" && words >> name) words >> cards.back().readings.at(name);
  if (keyword != "fabric") return;
  auto& fabric = cards.back().fabric.emplace();
  unsigned byte = 0;
  unsigned state = 0;
  words >> byte >> fabric.cliqueId >> state;
  std::ranges::fill(fabric.clusterUuid, byte);
  fabric.state = static_cast<nvmlGpuFabricState_t>(state);
}

template <class Number>
nvmlReturn_t give(nvmlDevice_t device, const char* name, Number* result) {
  const long long value = device->readings.at(name);
  *result = static_cast<Number>(value);
  return value < 0 ? static_cast<nvmlReturn_t>(-value) : NVML_SUCCESS;
}

nvmlReturn_t copyText(const std::string& text, char* buffer, unsigned size) {
  if (text.size() >= size) return NVML_ERROR_INSUFFICIENT_SIZE;
  std::snprintf(buffer, size, "%s", text.c_str());
  return NVML_SUCCESS;
}

}  // namespace

nvmlReturn_t nvmlInit_v2() {
  const char* path = std::getenv("STANDIN_NVML");
  std::ifstream file(path != nullptr ? path : "");
  if (!file) return NVML_ERROR_DRIVER_NOT_LOADED;
  std::puts("the library chatters on standard output");
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string keyword;
    words >> keyword;
    if (int code = 0; keyword == "init" && words >> code) return static_cast<nvmlReturn_t>(code);
    if (std::string needed; keyword == "needs" && words >> needed && access(needed.c_str(), F_OK) != 0) {
      return NVML_ERROR_DRIVER_NOT_LOADED;
    }
    if (keyword == "gpu") {
      auto& card = cards.emplace_back();
      words >> card.busId >> std::hex >> card.deviceId >> std::dec >> card.uuid >> card.mebibytes >> card.state;
      std::getline(words >> std::ws, card.name);
    } else if (keyword == "instance") {
      auto& instance = cards.back().instances.emplace_back();
      words >> instance.uuid >> instance.gpuSlices >> instance.computeSlices >> instance.mebibytes;
      std::getline(words >> std::ws, instance.name);
      instance.gpuInstance.id = static_cast<unsigned>(cards.back().instances.size());
    } else {
      readDetail(keyword, words);
    }
  }
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown() { return NVML_SUCCESS; }

const char* nvmlErrorString(nvmlReturn_t result) {
  if (result == NVML_ERROR_GPU_IS_LOST) return "GPU is lost";
  return result == NVML_ERROR_DRIVER_NOT_LOADED ? "Driver Not Loaded" : "Unknown Error";
}

nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned length) {
  return copyText(driverVersion, version, length);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int* cudaDriverVersion) {
  *cudaDriverVersion = cudaVersion;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* deviceCount) {
  *deviceCount = static_cast<unsigned>(cards.size());
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  if (index >= cards.size()) return NVML_ERROR_INVALID_ARGUMENT;
  while (cards[index].state == "hang") pause();
  if (cards[index].state == "crash") std::abort();
  if (cards[index].state == "lost") return NVML_ERROR_GPU_IS_LOST;
  *device = &cards[index];
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  if (device->busId == "none") return NVML_ERROR_NOT_SUPPORTED;
  *pci = {};
  std::sscanf(device->busId.c_str(), "%x:%x:%x", &pci->domain, &pci->bus, &pci->device);
  std::snprintf(pci->busId, sizeof pci->busId, NVML_DEVICE_PCI_BUS_ID_FMT, NVML_DEVICE_PCI_BUS_ID_FMT_ARGS(pci));
  pci->pciDeviceId = device->deviceId << 16 | 0x10de;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned length) {
  return copyText(device->uuid, uuid, length);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned length) {
  return copyText(device->name, name, length);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  *memory = {.total = device->mebibytes << 20};
  return device->mebibytes == 0 ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* currentMode, unsigned* pendingMode) {
  *currentMode = *pendingMode = device->state == "mig" ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE;
  return device->state.starts_with("mig") ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t /*device*/, unsigned* count) {
  *count = 7;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t* migDevice) {
  if (index >= device->instances.size()) return NVML_ERROR_NOT_FOUND;
  *migDevice = &device->instances[index];
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetAttributes_v2(nvmlDevice_t device, nvmlDeviceAttributes_t* attributes) {
  *attributes = {.multiprocessorCount = 14 * device->computeSlices,
                 .sharedCopyEngineCount = device->gpuSlices,
                 .sharedDecoderCount = device->gpuSlices / 2,
                 .gpuInstanceSliceCount = device->gpuSlices,
                 .computeInstanceSliceCount = device->computeSlices,
                 .memorySizeMB = device->mebibytes};
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int* major, int* minor) {
  *major = device->major;
  *minor = device->minor;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t device, nvmlGpuFabricInfo_t* gpuFabricInfo) {
  if (!device->fabric) return NVML_ERROR_NOT_SUPPORTED;
  *gpuFabricInfo = *device->fabric;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t device, unsigned* id) {
  *id = device->gpuInstance.id;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuInstanceById(nvmlDevice_t device, unsigned id, nvmlGpuInstance_t* gpuInstance) {
  *gpuInstance = &device->instances.at(id - 1).gpuInstance;
  return (*gpuInstance)->profile ? NVML_SUCCESS : NVML_ERROR_NO_PERMISSION;
}

nvmlReturn_t nvmlGpuInstanceGetInfo(nvmlGpuInstance_t gpuInstance, nvmlGpuInstanceInfo_t* info) {
  *info = {.id = gpuInstance->id, .profileId = profileId(gpuInstance->profile.value_or(0))};
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuInstanceProfileInfo(nvmlDevice_t /*device*/, unsigned profile,
                                                 nvmlGpuInstanceProfileInfo_t* info) {
  *info = {.id = profileId(profile)};
  return profile == NVML_GPU_INSTANCE_PROFILE_8_SLICE ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t /*sensorType*/, unsigned* temp) {
  return give(device, "temperature", temp);
}

nvmlReturn_t nvmlDeviceGetMarginTemperature(nvmlDevice_t device, nvmlMarginTemperature_t* marginTempInfo) {
  if (marginTempInfo->version != nvmlMarginTemperature_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  return give(device, "margin", &marginTempInfo->marginTemperature);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* power) { return give(device, "milliwatts", power); }

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t /*device*/, unsigned* limit) {
  *limit = 700'000;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long* clocksEventReasons) {
  return give(device, "reasons", clocksEventReasons);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* utilization) {
  utilization->memory = 0;
  return give(device, "load", &utilization->gpu);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t errorType,
                                         nvmlEccCounterType_t /*counterType*/, unsigned long long* eccCounts) {
  *eccCounts = 0;
  return errorType == NVML_MEMORY_ERROR_TYPE_UNCORRECTED ? give(device, "uncorrected", eccCounts) : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned* corrRows, unsigned* uncRows, unsigned* isPending,
                                       unsigned* failureOccurred) {
  *corrRows = *uncRows = *failureOccurred = 0;
  return give(device, "pending", isPending);
}

// Older headers lack it, so it gets its name from the assembler. Its struct is one unsigned.
nvmlReturn_t giveUnrepairable(nvmlDevice_t device, unsigned* flag) asm("nvmlDeviceGetUnrepairableMemoryFlag_v1");
nvmlReturn_t giveUnrepairable(nvmlDevice_t device, unsigned* flag) { return give(device, "unrepairable", flag); }

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t device, unsigned* currLinkWidth) {
  return give(device, "lanes", currLinkWidth);
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t /*device*/, unsigned* maxLinkWidth) {
  *maxLinkWidth = 16;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPcieReplayCounter(nvmlDevice_t device, unsigned* value) {
  return give(device, "replays", value);
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t* isActive) {
  unsigned up = 0;
  const nvmlReturn_t code = give(device, "links", &up);
  *isActive = link < up ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED;
  return code;
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int /*valuesCount*/, nvmlFieldValue_t* values) {
  values->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
  values->nvmlReturn = values->fieldId == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION
                           ? give(device, "recovery", &values->value.uiVal)
                           : NVML_ERROR_NOT_SUPPORTED;
  return NVML_SUCCESS;
}
