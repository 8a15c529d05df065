#include "api/records/pod.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "api/output/text.h"
#include "api/records/findings.h"
#include "api/records/holding.h"
#include "base/text.h"

namespace gpumuster::api {
namespace {

ledger::Charge chargeOf(const PodRow& row) {
  ledger::Charge total;
  for (const auto& hold : row.holds) total += hold.holding->charge;
  return total;
}

std::string phaseOf(const Pod& pod) {
  return pod.devices->terminating                             ? "Terminating"
         : pod.devices->phase.empty() && pod.nodeName.empty() ? "Pending"
                                                              : pod.devices->phase;
}

std::string cardsCell(const PodRow& row, Format format) {
  constexpr std::size_t kMaxNamed = 2;
  if (row.holds.empty()) return "wants " + requestsText(row.requests);
  const auto isKnown = [](const PodRow::Hold& hold) { return hold.card != nullptr; };
  if (format == Format::Table && row.holds.size() > kMaxNamed && std::ranges::all_of(row.holds, isKnown))
    return counted(std::ssize(row.holds), "card");
  std::vector<std::string> ids;
  for (const auto& hold : row.holds)
    ids.push_back(!isKnown(hold)                                                 ? "?"
                  : format == Format::Table && hold.card->id.starts_with("GPU-") ? hold.card->id.substr(0, 12)
                                                                                 : hold.card->id);
  return join(ids, ", ");
}

}  // namespace

std::string schemesText(const PodRow& row) {
  Names names;
  for (const auto& hold : row.holds) names.emplace(ledger::schemeName(hold.holding->scheme));
  for (const auto& request : row.requests) names.emplace(ledger::schemeName(request.scheme));
  return join({names.begin(), names.end()}, "+");
}

Record<PodRow> podRecord() {
  struct PodGpu {
    const PodRow::Hold& hold;
    HeldPart part;
  };
  const auto gpu =
      Record<PodGpu>("PodGpu", "One container's part of a card. The card's fields are null if it is not known.")
          .field("uuid", [](const PodGpu& it) { return known(it.hold.card != nullptr ? it.hold.card->card.uuid : ""); })
          .field("pci_address",
                 [](const PodGpu& it) { return known(it.hold.card != nullptr ? it.hold.card->card.pciAddress : ""); })
          .field("model", [](const PodGpu& it) { return known(it.hold.model); })
          .include(heldPartRecord(), &PodGpu::part);
  const auto gpus = [](const PodRow& row, Each<PodGpu> each) {
    for (const PodRow::Hold& hold : row.holds) {
      for (const auto& holder : hold.holding->holders) each({hold, {*hold.holding, holder}});
    }
  };
  return Record<PodRow>("Pod", "A pod that holds or awaits GPUs.")
      .field("namespace", [](const PodRow& it) { return it.pod->namespaceName; })
      .field("pod", [](const PodRow& it) { return it.pod->name; })
      .field(
          "workload", [](const PodRow& it) { return known(it.pod->devices->workload); },
          "The Deployment, Job or other object that owns it.")
      .field("node", [](const PodRow& it) { return known(it.pod->nodeName); })
      .field("phase", [](const PodRow& it) { return known(phaseOf(*it.pod)); })
      .field("created", [](const PodRow& it) { return it.pod->devices->created; })
      .field(
          "message", [](const PodRow& it) { return known(it.pod->devices->holdUp); },
          "What the scheduler or the kubelet says.")
      .field(
          "share", [](const PodRow& it) { return chargeOf(it).share; }, "The most that it holds at one time, in cards.")
      .field("memory_bytes", [](const PodRow& it) { return chargeOf(it).memoryBytes; })
      .field("cores_percent", [](const PodRow& it) { return chargeOf(it).cores; })
      .list("gpus", gpus, gpu)
      .list("wants", &PodRow::requests, requestRecord(), "What it requests, while it waits.");
}

std::vector<PodRow> podRows(const ledger::Ledger& ledger, const Query& query) {
  std::map<std::pair<std::string_view, std::string_view>, PodRow> byName;
  const auto rowOf = [&](const Pod& pod) -> PodRow& {
    return byName.try_emplace({pod.namespaceName, pod.name}, PodRow{&pod}).first->second;
  };
  for (const auto& node : ledger.nodes) {
    if (!query.takesNode(node->node().name)) continue;
    node->forEachHolding(
        [&](const ledger::Holding& holding, const ledger::CardAccount* card, const std::string& model) {
          if (holding.pod && query.takesNamespace(holding.pod->namespaceName))
            rowOf(*holding.pod).holds.push_back({&holding, card, model});
        });
  }
  for (const auto& pending : ledger.pending) {
    if (query.node.empty() && query.takesNamespace(pending.pod->namespaceName))
      rowOf(*pending.pod).requests = pending.requests;
  }
  std::vector<PodRow> rows;
  for (auto& entry : byName) rows.push_back(std::move(entry.second));
  return rows;
}

Table podTable(const std::vector<PodRow>& rows, Format format) {
  Table table{{"NAMESPACE", "POD", "WORKLOAD", "NODE", "STATUS", "SCHEME", "GPUS", "MEMORY", "COMPUTE", "CARDS"}, {}};
  for (const PodRow& row : rows) {
    const ledger::Charge total = chargeOf(row);
    table.rows.push_back({row.pod->namespaceName, row.pod->name, row.pod->devices->workload, row.pod->nodeName,
                          phaseOf(*row.pod), schemesText(row), row.holds.empty() ? "" : displayShare(total.share),
                          total.memoryBytes > 0 ? formatBytes(total.memoryBytes) : "",
                          total.cores > 0 ? fmt::format("{:.0f}%", total.cores) : "", cardsCell(row, format)});
  }
  return table;
}

}  // namespace gpumuster::api
