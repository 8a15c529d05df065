#include "views/inspection.h"

#include <cmath>

#include "base/text.h"
#include "views/findings.h"
#include "views/sample_json.h"
#include "views/view.h"

namespace gpumuster::views {
namespace {

std::span<const CardSample> cardsSeen(const triage::PodSight& sight) {
  return sight.seen ? std::span(sight.seen->cards) : std::span<const CardSample>();
}

std::vector<triage::OpenCheck> openChecksOf(const triage::Inspection& inspection) {
  std::vector<triage::OpenCheck> open;
  for (const Unchecked& one : inspection.unchecked) triage::addOpenCheck(open, one, "");
  return open;
}

Json seenCardJson(const CardSample& sample) {
  Json card = sampleJson(sample);
  const auto bytes = [](std::optional<double> amount) { return amount >= 0 ? amountJson(*amount) : Json(); };
  card["mig_instances"] = jsonArray(sample.instances, [&](const CardSample::Instance& one) {
    return Json{{"memory_used_bytes", bytes(one.usedBytes)}, {"memory_total_bytes", bytes(one.totalBytes)}};
  });
  card["processes"] = jsonArray(sample.processes, [](const GpuProcess& one) {
    return Json{{"pid", one.pid}, {"name", orNull(one.name)}, {"memory_bytes", orNull(one.memoryBytes)}};
  });
  return card;
}

Json grantJson(const triage::Grant& grant) {
  const Card card = grant.card != nullptr ? grant.card->card : Card();
  return {{"uuid", orNull(card.uuid)},
          {"pci_address", orNull(card.pciAddress)},
          {"product", orNull(card.product)},
          {"driver_version", orNull(card.driverVersion)},
          {"scheme", ledger::schemeName(grant.scheme)},
          {"count", grant.holder.count},
          {"share", amountJson(grant.holder.share)},
          {"memory_bytes", orNull(grant.holder.memoryBytes)},
          {"mig_profile", orNull(grant.holder.migProfile)}};
}

Table seenTable(const triage::PodSight& sight, Format format) {
  Table table{{kSampleHeader.begin(), kSampleHeader.end()}, {}};
  for (const CardSample& sample : cardsSeen(sight)) {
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

std::string processesText(const triage::PodSight& sight, Format format) {
  Table table{{"PCI ADDRESS", "PID", "MEMORY", "NAME"}, {}};
  for (const CardSample& sample : cardsSeen(sight)) {
    for (const GpuProcess& one : sample.processes)
      table.rows.push_back({sample.id.pciAddress, std::to_string(one.pid),
                            one.memoryBytes >= 0 ? formatBytes(*one.memoryBytes) : "", one.name});
  }
  return heading("Processes", format) +
         (table.rows.empty() ? listItem("none is listed; inside a container, nvidia-smi often cannot see them", format)
                             : renderTable(table, format));
}

std::string grantsText(const triage::Inspection& inspection, Format format) {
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

}  // namespace

std::string renderInspection(const triage::PodSight& sight, const triage::Inspection& inspection, Format format) {
  if (isDocument(format)) {
    return renderDocument({{"namespace", sight.namespaceName},
                           {"pod", sight.pod},
                           {"container", sight.container},
                           {"node", sight.node},
                           {"other_containers", sight.otherContainers},
                           {"verdict", triage::verdictName(inspection.verdict)},
                           {"gpus", jsonArray(cardsSeen(sight), seenCardJson)},
                           {"granted", jsonArray(inspection.grants, grantJson)},
                           {"findings", faultsJson(inspection.findings)},
                           {"unchecked", openChecksJson(openChecksOf(inspection))},
                           {"output", orNull(sight.output)}},
                          format);
  }
  if (format == Format::Csv) return seenTable(sight, format).csv();
  std::string out = verdictLine(
      inspection.verdict,
      fmt::format("{}/{}, container {}, on {}.", sight.namespaceName, sight.pod, sight.container, sight.node), format);
  if (!sight.otherContainers.empty())
    out += sentence("These hold GPUs too: " + join(sight.otherContainers, ", "), format);
  out += findingsAndOpenChecks(inspection.findings, openChecksOf(inspection), format) + grantsText(inspection, format);
  if (!cardsSeen(sight).empty())
    out += heading("Seen by it", format) + renderTable(seenTable(sight, format), format) + processesText(sight, format);
  if (!sight.output.empty()) out += heading("It printed", format);
  for (const auto line : split(sight.output, "\n")) out += listItem(std::string(line), format);
  return out;
}

}  // namespace gpumuster::views
