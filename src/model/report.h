#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/pooled.h"
#include "base/symbol.h"
#include "base/time.h"
#include "model/features.h"
#include "model/health.h"
#include "model/repair.h"

// What one machine says about itself. Throughout, empty text and a missing optional mean "not known".
namespace gpumuster {

constexpr std::string_view kNvidiaVendorId = "10de";
constexpr std::string_view kAmdVendorId = "1002";
constexpr std::string_view kIntelVendorId = "8086";

/// The longest text in a report; whoever fills one cuts to it.
constexpr std::size_t kMaxReportText = 512;
/// The most entries in any one list of a report.
constexpr std::size_t kMaxReportEntries = 4096;
/// The largest number in a report, which keeps every sum over its entries far from overflowing.
constexpr std::int64_t kMaxReportNumber = std::int64_t{1} << 50;

/// Four lower-case hex digits.
bool isPciId(std::string_view text);

struct CpuSocket {
  std::int64_t id = 0;
  std::string vendor;
  std::string model;
  std::optional<std::int64_t> cores;
  std::int64_t threads = 0;
  bool operator==(const CpuSocket&) const = default;
};

struct CpuSection {
  /// As Kubernetes names it: amd64, arm64.
  std::string architecture;
  std::vector<CpuSocket> sockets;
  [[nodiscard]] std::int64_t threads() const;
  bool operator==(const CpuSection&) const = default;
};

struct NumaNode {
  std::int64_t id = 0;
  /// The kernel's list form: "0-7,16-23".
  std::string cpus;
  std::optional<std::int64_t> memoryBytes;
  bool operator==(const NumaNode&) const = default;
};

struct MemorySection {
  std::int64_t totalBytes = 0;
  std::vector<NumaNode> numaNodes;
  bool operator==(const MemorySection&) const = default;
};

enum class PciRole : std::uint8_t {
  Gpu,
  VirtualFunction,  // A slice of a GPU that is itself listed.
  NvSwitch,
  Console,       // A management controller's or a hypervisor's display.
  Integrated,    // A processor's own graphics, beside real cards.
  Unidentified,  // Too little could be read to rule out a GPU.
  Other,         // A role that a later version added.
};
std::string_view roleName(PciRole role);

/// Whether an NVIDIA device is a virtual GPU, and if so which driver its host runs.
struct Vgpu {
  bool present = false;
  std::string hostDriverVersion;
  std::string hostDriverBranch;

  bool operator==(const Vgpu&) const = default;
};

struct PciDevice {
  /// "0000:3b:00.0".
  std::string address;
  PciRole role = PciRole::Unidentified;
  /// Lower-case hex: four digits each, and six for the class.
  std::string vendorId;
  std::string deviceId;
  std::string classCode;
  /// From pci.ids.
  std::string name;
  /// The bound kernel driver; empty if there is none.
  std::string driver;
  std::optional<std::int64_t> numaNode;
  /// These two only where the driver puts them in sysfs, as amdgpu does.
  std::optional<std::int64_t> memoryBytes;
  std::string uuid;
  /// Of an NVIDIA card.
  std::optional<Vgpu> vgpu;
  /// Of a card that is passed through: its 64-bit memory windows, which are all that tells of its memory.
  std::optional<std::int64_t> windowBytes;

  /// It is, or may be, a GPU whose model could not be read.
  [[nodiscard]] bool isUnread() const {
    return role == PciRole::Unidentified || (role == PciRole::Gpu && deviceId.empty());
  }
  [[nodiscard]] bool isPassedThrough() const {
    return driver.find("vfio") != std::string::npos || driver == "pci-stub";
  }
  bool operator==(const PciDevice&) const = default;
};

struct PciSection {
  /// Sorted by address. Only GPUs and what could be mistaken for them.
  std::vector<PciDevice> devices;
  [[nodiscard]] const PciDevice* find(std::string_view address) const;
  bool operator==(const PciSection&) const = default;
};

/// A MIG instance's share of its card.
struct MigUnits {
  std::int64_t multiprocessors = 0;
  std::int64_t gpuSlices = 0;
  std::int64_t computeSlices = 0;
  std::int64_t copyEngines = 0;
  std::int64_t decoders = 0;
  std::int64_t encoders = 0;
  std::int64_t jpegEngines = 0;
  std::int64_t opticalFlowEngines = 0;

  bool operator==(const MigUnits&) const = default;
};

struct MigInstance {
  std::string uuid;
  /// "1g.10gb".
  std::string profile;
  std::optional<std::int64_t> memoryBytes;
  std::optional<MigUnits> units;

  bool operator==(const MigInstance&) const = default;
};

struct NvmlDevice {
  Symbol pciAddress;
  Symbol deviceId;
  Symbol uuid;
  Symbol name;
  std::optional<std::int64_t> memoryBytes;
  /// Missing on a card without MIG.
  std::optional<bool> migEnabled;
  std::vector<MigInstance> migInstances;
  /// Why NVML could not describe the card in full. The other fields then hold what was last known.
  Symbol error;
  /// The driver says that the card has fallen off the bus.
  bool lost = false;
  /// "9.0".
  Symbol computeCapability;
  /// "<cluster UUID>.<clique>", for a card that has joined a multi-node NVLink fabric.
  Symbol clique;
  /// The N of its /dev/nvidiaN.
  std::optional<std::int64_t> minor;

  bool operator==(const NvmlDevice&) const = default;
};

struct NvmlSection {
  std::string driverVersion;
  std::string cudaVersion;
  std::vector<NvmlDevice> devices;
  [[nodiscard]] const NvmlDevice* find(std::string_view pciAddress) const;
  bool operator==(const NvmlSection&) const = default;
};

struct AmdCard {
  std::string address;
  std::string deviceId;
  std::string productName;
  std::string driverVersion;
  std::string driverSourceVersion;
  /// "spx" and "nps1".
  std::string computePartition;
  std::string memoryPartition;
  bool canPartitionCompute = false;
  bool canPartitionMemory = false;

  bool operator==(const AmdCard&) const = default;
};

/// What a workload gets: a whole card, or one partition of it.
struct AmdUnit {
  std::int64_t simds = 0;
  std::int64_t simdsPerComputeUnit = 0;
  std::optional<std::int64_t> memoryBytes;

  bool operator==(const AmdUnit&) const = default;
};

struct AmdSection {
  std::vector<AmdCard> cards;
  /// Empty if the compute topology is not known.
  std::vector<AmdUnit> units;

  bool operator==(const AmdSection&) const = default;
};

struct RdmaAdapter {
  /// "mlx5_0".
  std::string name;
  /// Of its first port, as the kernel spells it: "InfiniBand" or "Ethernet".
  std::string linkLayer;

  bool operator==(const RdmaAdapter&) const = default;
};

struct RdmaSection {
  /// Sorted by name, and without the virtual functions of adapters that are listed.
  std::vector<RdmaAdapter> adapters;

  bool operator==(const RdmaSection&) const = default;
};

/// The GPUs that the kubelet gave one container, as one resource.
struct KubeletAssignment {
  Symbol namespaceName;
  std::string pod;
  Symbol container;
  Symbol resource;
  /// The device plugin's, sorted.
  std::vector<std::string> ids;

  auto operator<=>(const KubeletAssignment&) const = default;
};

struct KubeletSection {
  /// Sorted.
  std::vector<KubeletAssignment> assignments;

  bool operator==(const KubeletSection&) const = default;
};

/// Stands for the rule files in FeatureSection::unread.
constexpr std::string_view kCustomRulesName = "custom.d";

/// The machine in Node Feature Discovery's terms, with the node's own say in how that becomes labels.
struct FeatureSection {
  std::vector<StoredFeature> items;
  /// The features that are missing or incomplete because they could not be read.
  std::vector<std::string> unread;
  std::optional<Document> workerConfig;
  std::vector<Document> customRules;
  std::vector<std::string> warnings;

  /// Sorts `items` and `unread` by name, as every reader expects.
  void normalize();
  [[nodiscard]] const StoredFeature* find(std::string_view name) const;
  bool operator==(const FeatureSection&) const = default;
};

/// A section that could not be read in full. If the report has it all the same, it is as last known, at `since`.
struct SectionProblem {
  std::string section;
  std::string reason;
  WallTime since;
  bool operator==(const SectionProblem&) const = default;
};

/// A missing section is unknown, never empty.
struct NodeReport {
  std::optional<CpuSection> cpu;
  std::optional<MemorySection> memory;
  Pooled<PciSection> pci;
  std::optional<NvmlSection> nvml;
  std::optional<AmdSection> amdgpu;
  Pooled<FeatureSection> features;
  /// The firmware's product name.
  std::string machine;
  std::vector<SectionProblem> problems;
  std::optional<KubeletSection> kubelet;
  std::optional<HealthSection> health;
  /// Where the daemon keeps its heartbeat. Empty in a report that no running daemon wrote, or one of version 0.1.
  std::string heartbeatNamespace;
  std::optional<RdmaSection> rdma;
  /// Only from a daemon that may reset or reboot.
  std::optional<RepairSection> repair;
  [[nodiscard]] const SectionProblem* problemWith(std::string_view section) const;
  bool operator==(const NodeReport&) const = default;
};

}  // namespace gpumuster
