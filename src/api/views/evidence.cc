#include <algorithm>

#include "api/incident_log.h"
#include "api/records/findings.h"
#include "api/select.h"
#include "api/view.h"
#include "base/text.h"
#include "health/cluster/node_health.h"
#include "sources/data_sources.h"

namespace gpumuster::api {
namespace {

struct Dossier {
  Source source;
  std::string node;
  health::CardHealth card;
  std::string machine;
  std::string driverVersion;
  /// Oldest first, on any node, and without the tenants' names.
  std::vector<IncidentRow> incidents;
  std::int64_t forgotten = 0;
  std::vector<Finding> findings;
  std::vector<std::string> toCollect;
};

// A card that has left the node is known by its incidents.
Result<health::CardHealth> cardIn(const std::string& typed, const health::NodeHealth& health,
                                  const std::vector<IncidentRow>& rows) {
  std::vector<health::CardHealth> meant;
  for (const health::CardHealth& card : health.cards) {
    if (goesBy(card.id, card.identity, typed)) meant.push_back(card);
  }
  for (const IncidentRow& row : meant.empty() ? std::span(rows) : std::span<const IncidentRow>()) {
    const auto isIt = [&](const health::CardHealth& one) { return one.id.matches(row.card()); };
    if (row.node == health.name && row.isOfCard(typed) && std::ranges::none_of(meant, isIt))
      meant.push_back({.id = row.card(), .product = row.product, .identity = row.identity});
  }
  if (meant.size() > 1)
    return invalid("'{}' could be any of {}; give the whole UUID", printable(typed, 100),
                   counted(std::ssize(meant), "card"));
  if (!meant.empty()) return meant.front();
  return Error{ErrorKind::NotFound,
               fmt::format("{0} has no card '{1}'; see 'gpumuster gpus {0}' and 'gpumuster incidents {0}'", health.name,
                           printable(typed, 100))};
}

std::vector<std::string> stillToCollect(const Dossier& dossier) {
  std::vector<std::string> items;
  const CardIdentity& identity = dossier.card.identity;
  if (identity.serial.empty()) items.emplace_back("the serial number, from the tag on the board");
  if (identity.partNumber.empty()) items.emplace_back("the part number, from that tag");
  if (identity.vbiosVersion.empty()) items.emplace_back("the VBIOS version");
  if (dossier.driverVersion.empty()) items.emplace_back("the driver's version");
  if (dossier.card.vendor == "amd") return items;
  items.emplace_back("the output of nvidia-bug-report.sh, taken on the node before its next reboot");
  const auto isOfMemory = [](const IncidentRow& one) { return one.code == "row-remap-failed" || one.xid == 64; };
  if (std::ranges::any_of(dossier.incidents, isOfMemory))
    items.emplace_back("the log of NVIDIA's field diagnostic, which must confirm a failure of row remapping");
  return items;
}

Result<Dossier> gatherEvidence(const Request& request) {
  const ViewContext context = TRY(request.context());
  IncidentLog log = TRY(readIncidents(context, std::nullopt, request.stop));
  const std::string node = nodeNameIn(request["node"]);
  const Shared<NodeState> state = context.fleet->node(node);
  health::NodeHealth health{node};
  for (const auto ledger = context.ledger(); const auto& one : ledger->nodes) {
    if (one->node().name == node) health = health::assess(*one, context.now);
  }
  for (const auto& [name, external] : context.fleet->externalHealth->unmatchedHosts) {
    if (health::NodeHealth host = health::assess(name, *external); !state && host.name == node)
      health = std::move(host);
  }
  if (!state && health.cards.empty() && std::ranges::count(log.rows, node, &IncidentRow::node) == 0)
    return sources::noSuchNode(node, context.source.description);

  Dossier dossier{log.source, node};
  dossier.card = TRY(cardIn(request["gpu"], health, log.rows));
  const CardId& id = dossier.card.id;
  if (const NodeReport* report = state ? state->report() : nullptr) {
    dossier.machine = report->machine;
    if (report->nvml && dossier.card.vendor != "amd") dossier.driverVersion = report->nvml->driverVersion;
  }
  for (IncidentRow& row : log.rows) {
    if (row.uuid.empty() || id.uuid.empty() ? row.node != node || !row.card().matches(id) : row.uuid != id.uuid)
      continue;
    row.pods = row.possiblePods = {};
    dossier.card.identity.complete(row.identity);
    if (dossier.driverVersion.empty()) dossier.driverVersion = row.driverVersion;
    dossier.incidents.insert(dossier.incidents.begin(), std::move(row));
  }
  for (const auto& [name, history] : context.fleet->repairInputs->histories)
    dossier.forgotten += !id.uuid.empty() && history->uuid == id.uuid ? history->forgotten : 0;
  for (Finding finding : health.findings) {
    finding.node = node;
    finding.gpu = finding.card.name();
    if (finding.card.matches(id)) dossier.findings.push_back(std::move(finding));
  }
  dossier.toCollect = stillToCollect(dossier);
  return dossier;
}

Record<Dossier> evidenceRecord() {
  return sourcedRecord<Dossier>("Evidence")
      .field("node", &Dossier::node)
      .field("gpu", [](const Dossier& it) { return it.card.id.name(); })
      .field("pci_address", [](const Dossier& it) { return known(it.card.id.pciAddress); })
      .field("product", [](const Dossier& it) { return known(it.card.product); })
      .field("serial", [](const Dossier& it) { return known(it.card.identity.serial); })
      .field("part_number", [](const Dossier& it) { return known(it.card.identity.partNumber); })
      .field("vbios_version", [](const Dossier& it) { return known(it.card.identity.vbiosVersion); })
      .field(
          "module_id", [](const Dossier& it) { return it.card.identity.moduleId; }, "Its place on the baseboard.")
      .field("driver_version", [](const Dossier& it) { return known(it.driverVersion); })
      .field("machine", [](const Dossier& it) { return known(it.machine); })
      .list("incidents", &Dossier::incidents, incidentRecord(), "Oldest first, on any node, and with no pods named.")
      .field("earlier_failures", &Dossier::forgotten, "How many more it had, which are no longer kept.")
      .list("findings", &Dossier::findings, healthFindingRecord(), "What stands against it now.")
      .field("to_collect", &Dossier::toCollect, "What a vendor asks for besides.");
}

std::string historyText(const Dossier& dossier, Format format) {
  std::string out = heading("Faults", format);
  if (dossier.forgotten > 0)
    out += listItem(counted(dossier.forgotten, "earlier failure") + ", of which no details are kept", format);
  if (dossier.incidents.empty()) out += listItem("none is on record", format);
  for (const IncidentRow& one : dossier.incidents) {
    out += listItem(fmt::format("{}{}{}: {}", one.seen ? secondText(one.began) : one.when(),
                                one.node.empty() ? "" : " on " + one.node,
                                one.driverVersion.empty() ? "" : ", driver " + one.driverVersion, one.summary),
                    format);
    for (const std::string& line : one.evidence) out += listItem(line, format, 1);
    for (const RepairStep& step : one.steps) {
      if (step.kind == StepKind::Reset || step.kind == StepKind::Reboot)
        out += listItem(fmt::format("{} at {}: {}", nameOf(step.kind), secondText(step.at),
                                    step.result.empty() ? "asked for" : step.result),
                        format, 1);
    }
    if (one.severity == Severity::Failed && one.endedBy != kEndUnknown)
      out += listItem(one.ended ? fmt::format("ended at {}, by {}", secondText(*one.ended), one.endedBy) : "it stands",
                      format, 1);
  }
  if (!dossier.findings.empty()) out += heading("Present state", format);
  for (const Finding& one : dossier.findings) {
    out += listItem(fmt::format("{}: {}", severityName(one.severity), one.summary), format);
    for (const std::string& line : one.latched ? std::vector<std::string>() : one.evidence)
      out += listItem(line, format, 1);
  }
  return out;
}

Printout evidenceText(const Dossier& dossier, Format format) {
  const auto& [id, vendor, product, verdict, identity] = dossier.card;
  Table table{{"ITEM", "VALUE"},
              {{"Product", product},
               {"Serial number", identity.serial},
               {"Part number", identity.partNumber},
               {"UUID", id.uuid},
               {"VBIOS", identity.vbiosVersion},
               {"Driver", dossier.driverVersion},
               {"Host", dossier.node},
               {"Machine", dossier.machine},
               {"PCI address", id.pciAddress},
               {"Module", identity.moduleId ? std::to_string(*identity.moduleId) : ""}}};
  std::string after = historyText(dossier, format) + heading("Still to be attached", format);
  for (const std::string& item : dossier.toCollect) after += listItem(item, format);
  const std::int64_t failures =
      dossier.forgotten + std::ranges::count(dossier.incidents, Severity::Failed, &IncidentRow::severity);
  const std::string letter =
      "# Report of a GPU's faults\n\n" +
      sentence(failures == 0
                   ? "No failure of the card below is on record."
                   : fmt::format("The card below has had {}. We ask you to assess it for repair or replacement.",
                                 counted(failures, "failure")),
               format) +
      '\n';
  return {.before = format == Format::Markdown ? letter : "", .table = std::move(table), .after = after};
}

}  // namespace

View evidenceView() {
  return defineView(
      {.name = "evidence",
       .summary = "Gather what a vendor asks for with a returned card",
       .description = "One card's serial number, versions and faults on every node that it has been in, with the "
                      "kernel's lines and what was tried. It names no pod. In Markdown it is the letter.",
       .example = "gpumuster evidence gpu-7 0000:3b:00.0 -o markdown",
       .tool = "get_gpu_evidence",
       .operationId = "getEvidence",
       .route = "evidence/{node}/{gpu}",
       .parameters = {{.name = "node", .description = "The card's node", .isRequired = true, .isPositional = true},
                      {.name = "gpu",
                       .description = "Its UUID, PCI address or serial number",
                       .isRequired = true,
                       .isPositional = true}},
       .isOfHealth = true,
       .needsRepairs = true,
       .isSearch = true},
      gatherEvidence, evidenceRecord(), evidenceText);
}

}  // namespace gpumuster::api
