#include "model/report_json.h"

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/json_reader.h"
#include "base/text.h"
#include "model/described.h"

namespace gpumuster {

void describe(CpuSocket& socket, auto& field) {
  field("id", socket.id);
  field("vendor", socket.vendor);
  field("model", socket.model);
  field("cores", socket.cores);
  field("threads", socket.threads);
}

void describe(CpuSection& cpu, auto& field) {
  field("architecture", cpu.architecture);
  field("sockets", cpu.sockets);
}

void describe(NumaNode& node, auto& field) {
  field("id", node.id);
  field("cpus", node.cpus);
  field("memoryBytes", node.memoryBytes);
}

void describe(MemorySection& memory, auto& field) {
  field("totalBytes", memory.totalBytes);
  field("numaNodes", memory.numaNodes);
}

void describe(Vgpu& vgpu, auto& field) {
  field("present", vgpu.present);
  field("hostDriverVersion", vgpu.hostDriverVersion);
  field("hostDriverBranch", vgpu.hostDriverBranch);
}

void describe(PciDevice& device, auto& field) {
  field("address", device.address);
  field("role", device.role);
  field("vendorId", device.vendorId);
  field("deviceId", device.deviceId);
  field("class", device.classCode);
  field("name", device.name);
  field("driver", device.driver);
  field("numaNode", device.numaNode);
  field("memoryBytes", device.memoryBytes);
  field("uuid", device.uuid);
  field("vgpu", device.vgpu);
  field("windowBytes", device.windowBytes);
}

void describe(PciSection& pci, auto& field) { field("devices", pci.devices); }

void describe(MigUnits& units, auto& field) {
  field("multiprocessors", units.multiprocessors);
  field("gpuSlices", units.gpuSlices);
  field("computeSlices", units.computeSlices);
  field("copyEngines", units.copyEngines);
  field("decoders", units.decoders);
  field("encoders", units.encoders);
  field("jpegEngines", units.jpegEngines);
  field("opticalFlowEngines", units.opticalFlowEngines);
}

void describe(MigInstance& instance, auto& field) {
  field("uuid", instance.uuid);
  field("profile", instance.profile);
  field("memoryBytes", instance.memoryBytes);
  field("units", instance.units);
}

void describe(NvmlDevice& device, auto& field) {
  field("pciAddress", device.pciAddress);
  field("deviceId", device.deviceId);
  field("uuid", device.uuid);
  field("name", device.name);
  field("memoryBytes", device.memoryBytes);
  field("migEnabled", device.migEnabled);
  field("migInstances", device.migInstances);
  field("error", device.error);
  field("lost", device.lost);
  field("computeCapability", device.computeCapability);
  field("clique", device.clique);
  field("minor", device.minor);
}

void describe(NvmlSection& nvml, auto& field) {
  field("driverVersion", nvml.driverVersion);
  field("cudaVersion", nvml.cudaVersion);
  field("devices", nvml.devices);
}

void describe(AmdCard& card, auto& field) {
  field("address", card.address);
  field("deviceId", card.deviceId);
  field("productName", card.productName);
  field("driverVersion", card.driverVersion);
  field("driverSourceVersion", card.driverSourceVersion);
  field("computePartition", card.computePartition);
  field("memoryPartition", card.memoryPartition);
  field("canPartitionCompute", card.canPartitionCompute);
  field("canPartitionMemory", card.canPartitionMemory);
}

void describe(AmdUnit& unit, auto& field) {
  field("simds", unit.simds);
  field("simdsPerComputeUnit", unit.simdsPerComputeUnit);
  field("memoryBytes", unit.memoryBytes);
}

void describe(AmdSection& amdgpu, auto& field) {
  field("cards", amdgpu.cards);
  field("units", amdgpu.units);
}

void describe(RdmaAdapter& adapter, auto& field) {
  field("name", adapter.name);
  field("linkLayer", adapter.linkLayer);
}

void describe(RdmaSection& rdma, auto& field) { field("adapters", rdma.adapters); }

void describe(KubeletAssignment& assignment, auto& field) {
  field("namespace", assignment.namespaceName);
  field("pod", assignment.pod);
  field("container", assignment.container);
  field("resource", assignment.resource);
  field("ids", assignment.ids);
}

void describe(KubeletSection& kubelet, auto& field) { field("assignments", kubelet.assignments); }

void describe(Document& document, auto& field) {
  field("name", document.name);
  field("gzip", document.gzip);
}

void describe(FeatureSection& features, auto& field) {
  field("items", features.items);
  field("unread", features.unread);
  field("workerConfig", features.workerConfig);
  field("customRules", features.customRules);
  field("warnings", features.warnings);
}

void describe(SectionProblem& problem, auto& field) {
  field("section", problem.section);
  field("reason", problem.reason);
  field("since", problem.since);
}

void describe(CardRecord& card, auto& field) {
  describe(card.id, field);
  describe(card.identity, field);
  field("widestLanes", card.widestLanes);
}

void describe(Finding& finding, auto& field) {
  field("code", finding.code);
  field("severity", finding.severity);
  describe(finding.card, field);
  field("allCards", finding.allCards);
  field("latched", finding.latched);
  field("xid", finding.xid);
  field("sxid", finding.sxid);
  field("since", finding.since);
  field("summary", finding.summary);
  field("evidence", finding.evidence);
  field("action", finding.action);
  field("remedy", finding.remedy);
}

void describe(Unchecked& unchecked, auto& field) {
  field("check", unchecked.check);
  field("reason", unchecked.reason);
}

void describe(Incident& incident, auto& field) {
  field("kind", incident.kind);
  field("code", incident.code);
  field("fatal", incident.fatal);
  describe(incident.device, field);
  field("detail", incident.detail);
  field("line", incident.line);
  field("process", incident.process);
  field("unit", incident.unit);
  field("bursts", incident.bursts);
  field("clearedBy", incident.clearedBy);
  field("returns", incident.returns);
  field("repeatedAt", incident.repeatedAt);
}

void describe(LogDigest& log, auto& field) {
  field("bootId", log.bootId);
  field("sequence", log.sequence);
  field("incidents", log.incidents);
  field("cards", log.cards);
  field("hasGap", log.hasGap);
  field("gapUntil", log.gapUntil);
  field("driverLoadedAt", log.driverLoadedAt);
}

void describe(HealthSection& health, auto& field) {
  field("faults", health.diagnosis.findings);
  field("examined", health.diagnosis.examined);
  field("unchecked", health.diagnosis.unchecked);
  field("log", health.log);
  field("roster", health.expectedGpus);
  field("activePorts", health.activePorts);
  field("acknowledged", health.acknowledged);
  field("cards", health.cards);
  field("rebootedBy", health.rebootedBy);
  field("unwatchedUntil", health.unwatchedUntil);
}

void describe(RepairSection& repair, auto& field) {
  field("level", repair.level);
  field("bootId", repair.bootId);
  field("request", repair.request);
  field("outcome", repair.outcome);
  field("message", repair.message);
}

void describe(NodeReport& report, auto& field) {
  field("cpu", report.cpu);
  field("memory", report.memory);
  field("pci", report.pci);
  field("nvml", report.nvml);
  field("amdgpu", report.amdgpu);
  field("rdma", report.rdma);
  field("features", report.features);
  field("kubelet", report.kubelet);
  field("health", report.health);
  field("machine", report.machine);
  field("problems", report.problems);
  field("heartbeatNamespace", report.heartbeatNamespace);
  field("repair", report.repair);
}

static Json encodeWhole(const PciRole& role) { return roleName(role); }

static void decodeWhole(json::Value from, PciRole& role) {
  const std::string name = from.text();
  for (role = PciRole::Gpu; role != PciRole::Other && roleName(role) != name;) {
    role = static_cast<PciRole>(static_cast<int>(role) + 1);
  }
}

static Json encodeWhole(const StoredFeature& feature) {
  Json item = {{"name", feature.name}};
  item.update(feature.gzip ? Json{{"gzip", *feature.gzip}} : Json::parse(*feature.json));
  return item;
}

// What is compressed is checked when it is used.
static void decodeWhole(json::Value from, StoredFeature& stored) {
  Feature feature;
  from.fields([&](std::string_view name, json::Value member) {
    if (name == "name") return Decoder::decode(member, stored.name);
    if (name == "gzip") return Decoder::decode(member, stored.gzip);
    readFeatureMember(name, member, feature);
  });
  if (!stored.gzip) stored = StoredFeature::of(stored.name, feature);
}

// An absent list would read as "no GPUs" and cost the node its labels, so the list must be spelled out.
static void decodeWhole(json::Value from, PciSection& pci) {
  bool listed = false;
  from.field("devices", [&](json::Value devices) {
    listed = true;
    Decoder::decode(devices, pci.devices);
  });
  if (!listed) json::reject("'devices' is missing");
}

namespace {

bool isPciIdOrUnknown(const std::string& id) { return id.empty() || isPciId(id); }

Result<> validate(const FeatureSection& features) {
  const auto isEmpty = [](const Document& document) { return !document.gzip; };
  if (std::ranges::any_of(features.customRules, isEmpty) ||
      (features.workerConfig && isEmpty(*features.workerConfig))) {
    return invalid("features: a file lacks its 'gzip'");
  }
  // An empty section would read as "no features", and cost the node its labels.
  if (features.items.empty() && features.unread.empty() && !features.workerConfig)
    return invalid("features: 'items' is missing");
  return {};
}

Result<> validate(const NodeReport& report) {
  if (report.features) TRY(validate(*report.features));
  if (report.health && std::ranges::any_of(report.health->log.incidents, [](auto& one) { return one.bursts.empty(); }))
    return invalid("health.log: an incident lacks its 'bursts'");
  if (report.nvml) {
    for (const auto& device : report.nvml->devices) {
      if (!isPciIdOrUnknown(device.deviceId)) return invalid("nvml.devices: '{}' is not a PCI id", device.deviceId);
    }
  }
  if (!report.pci) return {};
  std::set<std::string_view> addresses;
  for (const auto& device : report.pci->devices) {
    if (device.address.empty() || !addresses.insert(device.address).second) {
      return invalid("pci.devices: the address '{}' is empty or listed twice", device.address);
    }
    if (!isPciIdOrUnknown(device.vendorId) || !isPciIdOrUnknown(device.deviceId)) {
      return invalid("pci.devices: the ids of {} are not four lower-case hex digits", device.address);
    }
  }
  return {};
}

// Machines of one make have the same devices and features, which are most of a report.
void poolSections(NodeReport& report) {
  if (report.pci) {
    std::size_t hash = 0;
    for (const PciDevice& device : report.pci->devices)
      hash = hashOf(hash, device.address, device.deviceId, device.uuid);
    report.pci.pool(hash);
  }
  if (report.features) {
    std::size_t hash = 0;
    for (const StoredFeature& feature : report.features->items) hash = hashOf(hash, feature.json, feature.gzip);
    report.features.pool(hash);
  }
}

Json specOf(NodeReport report) { return Encoder::encode(report); }

}  // namespace

std::string encodeReport(const NodeReport& report) { return toJsonText(specOf(report)); }

std::string encodeReportObject(const NodeReport& report, const std::string& nodeName, const std::string& nodeUid,
                               int indent, const ReportMetadata& replaced) {
  Json metadata = {{"name", nodeName}};
  if (!replaced.resourceVersion.empty()) metadata["resourceVersion"] = replaced.resourceVersion;
  if (!replaced.labels.empty()) metadata["labels"] = replaced.labels;
  if (!replaced.annotations.empty()) metadata["annotations"] = replaced.annotations;
  if (!nodeUid.empty()) {
    metadata["ownerReferences"] = {{{"apiVersion", "v1"}, {"kind", "Node"}, {"name", nodeName}, {"uid", nodeUid}}};
  }
  return toJsonText(
      {{"apiVersion", kReportApiVersion}, {"kind", "NodeReport"}, {"metadata", metadata}, {"spec", specOf(report)}},
      indent);
}

Result<NodeReport> decodeReport(std::string_view spec) {
  NodeReport report;
  TRY(json::read(spec, [&](json::Value root) { Decoder::decode(root, report); }));
  TRY(validate(report));
  if (report.features) report.features.edit().normalize();
  poolSections(report);
  return report;
}

}  // namespace gpumuster
