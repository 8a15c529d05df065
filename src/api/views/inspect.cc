#include "api/records/findings.h"
#include "api/records/holding.h"
#include "api/records/sample.h"
#include "api/view.h"
#include "base/text.h"

namespace gpumuster::api {
namespace {

/// What a container sees, judged against its node's ledger if that can be had.
struct InspectResult : health::Inspection {
  health::PodProbeResult probe;
  /// The grants point into it.
  Shared<ledger::Ledger> ledger;
};

Result<InspectResult> inspectPod(const Request& request) {
  const auto probe =
      TRY(request.backend.probePod({request["namespace"], request["pod"], request["container"]}, request.stop));
  const auto context = request.backend.context(probe.node);
  if (!context)
    return InspectResult{health::inspect(probe, nullptr, context.error().message, systemClock().wallTime()), probe};
  const auto ledger = context->ledger();
  const auto node = std::ranges::find(ledger->nodes, probe.node, [](const auto& one) { return one->node().name; });
  return InspectResult{health::inspect(probe, node != ledger->nodes.end() ? node->get() : nullptr,
                                       "the pod's node is not known", context->now),
                       probe, ledger};
}

std::span<const CardSample> cardsSeen(const health::PodProbeResult& probe) {
  return probe.seen ? std::span(probe.seen->cards) : std::span<const CardSample>();
}

std::vector<health::OpenCheck> openChecksOf(const health::Inspection& inspection) {
  std::vector<health::OpenCheck> open;
  for (const Unchecked& one : inspection.unchecked) health::addOpenCheck(open, one, "");
  return open;
}

Record<CardSample> seenCardRecord() {
  using Instance = CardSample::Instance;
  const auto bytes = [](auto amount) {
    return [amount](const Instance& it) { return it.*amount >= 0 ? it.*amount : std::nullopt; };
  };
  const auto instance = Record<Instance>()
                            .field("memory_used_bytes", bytes(&Instance::usedBytes))
                            .field("memory_total_bytes", bytes(&Instance::totalBytes));
  const auto process = Record<GpuProcess>()
                           .field("pid", &GpuProcess::pid)
                           .field("name", [](const GpuProcess& it) { return known(it.name); })
                           .field("memory_bytes", &GpuProcess::memoryBytes);
  return Record<CardSample>()
      .include(sampleRecord())
      .list("mig_instances", &CardSample::instances, instance)
      .list("processes", &CardSample::processes, process);
}

Record<health::Grant> grantRecord() {
  using health::Grant;
  const auto ofCard = [](Symbol Card::* text) {
    return [text](const Grant& it) { return known(it.card != nullptr ? it.card->card.*text : ""); };
  };
  return Record<Grant>()
      .field("uuid", ofCard(&Card::uuid))
      .field("pci_address", ofCard(&Card::pciAddress))
      .field("product", ofCard(&Card::product))
      .field("driver_version", ofCard(&Card::driverVersion))
      .field(
          "scheme", [](const Grant& it) { return ledger::schemeName(it.scheme); }, schemeChoices())
      .field("count", [](const Grant& it) { return it.holder.count; })
      .field("share", [](const Grant& it) { return it.holder.share; })
      .field("memory_bytes", [](const Grant& it) { return it.holder.memoryBytes; })
      .field("mig_profile", [](const Grant& it) { return known(it.holder.migProfile); });
}

Record<InspectResult> inspectRecord() {
  return Record<InspectResult>("Inspection")
      .field("namespace", [](const InspectResult& it) { return it.probe.namespaceName; })
      .field("pod", [](const InspectResult& it) { return it.probe.pod; })
      .field("container", [](const InspectResult& it) { return it.probe.container; })
      .field("node", [](const InspectResult& it) { return it.probe.node; })
      .field(
          "other_containers", [](const InspectResult& it) { return it.probe.otherContainers; },
          "The pod's other containers that hold GPUs.")
      .field(
          "verdict", [](const InspectResult& it) { return health::verdictName(it.verdict); }, verdictChoices())
      .list(
          "gpus", [](const InspectResult& it) { return cardsSeen(it.probe); }, seenCardRecord(),
          "The cards that the container sees.")
      .list("granted", &InspectResult::grants, grantRecord(), "The cards that it was given, by the ledger.")
      .list("findings", &InspectResult::findings, healthFindingRecord())
      .list("unchecked", openChecksOf, openCheckRecord())
      .field(
          "output", [](const InspectResult& it) { return known(it.probe.output); },
          "What nvidia-smi printed, if that could not be read.");
}

Table seenTable(const health::PodProbeResult& probe, Format format) {
  Table table{sampleColumns()};
  for (const CardSample& sample : cardsSeen(probe)) {
    table.rows.push_back(sampleCells(sample, format == Format::Table));
    for (const auto& [used, total] : sample.instances) {
      CardSample instance{.product = "MIG instance"};
      instance.readings.set(Gauge::MemoryUsed, used);
      instance.readings.set(Gauge::MemoryTotal, total);
      table.rows.push_back(sampleCells(instance, false));
    }
  }
  return table;
}

std::string processesText(const health::PodProbeResult& probe, Format format) {
  Table table{{"PCI ADDRESS", "PID", "MEMORY", "NAME"}, {}};
  for (const CardSample& sample : cardsSeen(probe)) {
    for (const GpuProcess& one : sample.processes)
      table.rows.push_back({sample.id.pciAddress, std::to_string(one.pid),
                            one.memoryBytes >= 0 ? formatBytes(*one.memoryBytes) : "", one.name});
  }
  return heading("Processes", format) +
         (table.rows.empty() ? listItem("none is listed; inside a container, nvidia-smi often cannot see them", format)
                             : renderTable(table, format));
}

std::string grantsText(const health::Inspection& inspection, Format format) {
  Table table{{"PCI ADDRESS", "UUID", "MODEL", "DRIVER", "SCHEME", "CARDS", "MEMORY"}, {}};
  for (const auto& [account, scheme, holder] : inspection.grants) {
    const Card card = account != nullptr ? account->card : Card();
    table.rows.push_back({card.pciAddress, card.uuid, account != nullptr ? displayModel(card) : "", card.driverVersion,
                          std::string(ledger::schemeName(scheme)), displayShare(holder.charge().share),
                          holder.memoryBytes ? formatBytes(holder.charge().memoryBytes) : ""});
  }
  return table.rows.empty()
             ? ""
             : heading("Given to it, by the ledger and the node's report", format) + renderTable(table, format);
}

Printout inspectText(const InspectResult& inspection, Format format) {
  const health::PodProbeResult& probe = inspection.probe;
  if (format == Format::Csv) return {.table = seenTable(probe, format)};
  std::string out = verdictLine(
      inspection.verdict,
      fmt::format("{}/{}, container {}, on {}.", probe.namespaceName, probe.pod, probe.container, probe.node), format);
  if (!probe.otherContainers.empty())
    out += sentence("These hold GPUs too: " + join(probe.otherContainers, ", "), format);
  out += findingsAndOpenChecks(inspection.findings, openChecksOf(inspection), format) + grantsText(inspection, format);
  if (!cardsSeen(probe).empty())
    out += heading("Seen by it", format) + renderTable(seenTable(probe, format), format) + processesText(probe, format);
  if (!probe.output.empty()) out += heading("It printed", format);
  for (const auto line : split(probe.output, "\n")) out += listItem(std::string(line), format);
  return {out};
}

}  // namespace

View inspectView() {
  return defineView(
      {.name = "inspect",
       .summary = "Compare the GPUs that a pod sees with those that it was given",
       .description = "Runs nvidia-smi in a running pod: the cards, memory and processes that it sees, compared with "
                      "what it was given.",
       .tool = "inspect_gpu_pod",
       .parameters = {{.name = "namespace", .description = "The pod's namespace", .isRequired = true},
                      {.name = "pod", .description = "The pod's name", .isRequired = true, .toolName = "pod_name"},
                      {"container", "By default, the one that holds a GPU"}},
       .permission = Permission::ExecInPod},
      inspectPod, inspectRecord(), inspectText);
}

}  // namespace gpumuster::api
