#include "api/local/scan.h"

#include "api/output/text.h"
#include "api/records/card.h"
#include "api/records/notes.h"
#include "base/text.h"

namespace gpumuster::api {
namespace {

std::string numberCell(std::optional<std::int64_t> number) { return number ? std::to_string(*number) : ""; }

std::vector<PciDevice> otherDevices(const NodeReport& report) {
  std::vector<PciDevice> others = report.pci ? report.pci->devices : std::vector<PciDevice>();
  std::erase_if(others, [](const PciDevice& device) { return device.role == PciRole::Gpu; });
  return others;
}

Json scanJson(const NodeRow& row, const health::NodeHealth& health, const NodeReport& report, const Notes& notes) {
  const auto socket = [](const CpuSocket& one) {
    return Json{{"id", one.id},
                {"vendor", orNull(one.vendor)},
                {"model", orNull(one.model)},
                {"cores", orNull(one.cores)},
                {"threads", one.threads}};
  };
  const auto numaNode = [](const NumaNode& one) {
    return Json{{"id", one.id}, {"cpus", one.cpus}, {"memory_bytes", orNull(one.memoryBytes)}};
  };
  const auto device = [](const PciDevice& one) {
    return Json{{"pci_address", one.address},        {"role", roleName(one.role)}, {"vendor_id", orNull(one.vendorId)},
                {"device_id", orNull(one.deviceId)}, {"name", orNull(one.name)},   {"driver", orNull(one.driver)}};
  };
  Json scan = {{"name", row.node().name}, {"cpu", nullptr}, {"memory", nullptr}, {"nvml", nullptr}};
  if (const auto& cpu = report.cpu) {
    scan["cpu"] = {{"architecture", orNull(cpu->architecture)},
                   {"threads", cpu->threads()},
                   {"sockets", jsonArray(cpu->sockets, socket)}};
  }
  if (const auto& memory = report.memory) {
    scan["memory"] = {{"total_bytes", memory->totalBytes}, {"numa_nodes", jsonArray(memory->numaNodes, numaNode)}};
  }
  if (const auto& nvml = report.nvml) {
    scan["nvml"] = {{"driver_version", orNull(nvml->driverVersion)}, {"cuda_version", orNull(nvml->cudaVersion)}};
  }
  scan["gpus"] = Json::array();
  for (std::size_t index = 0; index < row.cards.size(); ++index)
    scan["gpus"].emplace_back(
        cardRecord().json({row.cards[index], row.node().name, health.cards[index].verdict}))["holders"] = Json::array();
  scan["other_devices"] = jsonArray(otherDevices(report), device);
  scan["notes"] = jsonArray(notes.all(), [](const Note& note) { return noteRecord().json(note); });
  return scan;
}

Table socketTable(const NodeReport& report) {
  Table table{{"SOCKET", "VENDOR", "MODEL", "CORES", "THREADS"}, {}};
  for (const auto& socket : report.cpu.value_or(CpuSection()).sockets) {
    table.rows.push_back({std::to_string(socket.id), socket.vendor, socket.model, numberCell(socket.cores),
                          std::to_string(socket.threads)});
  }
  return table;
}

Table numaTable(const NodeReport& report) {
  Table table{{"NUMA NODE", "CPUS", "MEMORY"}, {}};
  for (const auto& node : report.memory.value_or(MemorySection()).numaNodes) {
    table.rows.push_back({std::to_string(node.id), node.cpus, node.memoryBytes ? formatBytes(*node.memoryBytes) : ""});
  }
  return table;
}

std::string idsCell(const std::string& vendorId, const std::string& deviceId) {
  return fmt::format("{}:{}", vendorId.empty() ? "?" : vendorId, deviceId.empty() ? "?" : deviceId);
}

Table cardTable(const NodeRow& row) {
  Table table{{"GPU", "IDS", "MODEL", "PRODUCT", "MEMORY", "NUMA", "DRIVER", "UUID", "REMARK"}, {}};
  for (const auto& card : row.cards) {
    table.rows.push_back({card.pciAddress, idsCell(card.model.vendorId, card.model.deviceId),
                          card.catalogued ? card.model.name : "", card.product, displayMemory(card),
                          numberCell(card.numaNode), card.driver, card.uuid, cardRemark(card)});
  }
  return table;
}

Table otherTable(const NodeReport& report) {
  Table table{{"NOT A GPU", "IDS", "KIND", "NAME", "DRIVER"}, {}};
  for (const auto& device : otherDevices(report)) {
    table.rows.push_back({device.address, idsCell(device.vendorId, device.deviceId), std::string(roleName(device.role)),
                          device.name, device.driver});
  }
  return table;
}

std::string headline(const NodeRow& row, const NodeReport& report) {
  std::vector<std::string> parts{
      report.cpu ? fmt::format("{}, {}", counted(std::ssize(report.cpu->sockets), "socket"),
                               counted(report.cpu->threads(), "thread"))
                 : "CPUs unknown",
      report.memory ? formatBytes(report.memory->totalBytes) + " of memory" : "memory unknown",
      report.pci || report.nvml ? counted(std::ssize(row.cards), "GPU") : "GPUs unknown"};
  if (report.nvml && !report.nvml->driverVersion.empty())
    parts.push_back("NVIDIA driver " + report.nvml->driverVersion);
  if (report.nvml && !report.nvml->cudaVersion.empty()) parts.push_back("CUDA " + report.nvml->cudaVersion);
  return fmt::format("{}: {}", row.node().name, join(parts, ", "));
}

}  // namespace

std::string renderScan(const Shared<NodeState>& state, const ViewContext& context, Format format) {
  const auto ledger = context.ledger();
  const ledger::NodeLedger& node = **std::ranges::find(ledger->nodes, state, &ledger::NodeLedger::state);
  const NodeRow row = nodeRow(node, context.now);
  const NodeReport& report = *state->report();
  Notes notes;
  notes.addHardware(row, *context.settings);
  if (isDocument(format))
    return renderDocument(scanJson(row, health::assess(node, context.now), report, notes), format);
  if (format == Format::Csv) return cardTable(row).csv();

  std::string out =
      (format == Format::Markdown ? escapeMarkdown(headline(row, report)) : printable(headline(row, report))) + '\n';
  for (const Table& table : {socketTable(report), numaTable(report), cardTable(row), otherTable(report)}) {
    if (!table.rows.empty()) out += '\n' + renderTable(table, format);
  }
  return out + notes.text(format);
}

}  // namespace gpumuster::api
