#include "views/pods.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"
#include "views/findings.h"
#include "views/holding_json.h"
#include "views/view.h"

namespace gpumuster::views {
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

std::string schemesText(const PodRow& row) {
  Names names;
  for (const auto& hold : row.holds) names.emplace(ledger::schemeName(hold.holding->scheme));
  for (const auto& ask : row.asks) names.emplace(ledger::schemeName(ask.scheme));
  return join({names.begin(), names.end()}, "+");
}

std::string cardsCell(const PodRow& row, Format format) {
  constexpr std::size_t kMaxNamed = 2;
  if (row.holds.empty()) return "wants " + asksText(row.asks);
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

std::string ageOf(const Pod& pod, WallTime now) {
  return pod.devices->created ? formatDuration(std::max<Duration>(
                                    std::chrono::floor<std::chrono::seconds>(now - *pod.devices->created), 1s))
                              : "";
}

}  // namespace

Json PodRow::json() const {
  Json gpus = Json::array();
  for (const Hold& hold : holds) {
    for (const auto& holder : hold.holding->holders) {
      Json entry{{"uuid", orNull(hold.card != nullptr ? hold.card->card.uuid : "")},
                 {"pci_address", orNull(hold.card != nullptr ? hold.card->card.pciAddress : "")},
                 {"model", orNull(std::string(hold.model))}};
      entry.update(holderJson(*hold.holding, holder));
      for (const char* known : {"namespace", "pod", "workload"}) entry.erase(known);
      gpus.push_back(std::move(entry));
    }
  }
  const ledger::Charge total = chargeOf(*this);
  return {{"namespace", pod->namespaceName},
          {"pod", pod->name},
          {"workload", orNull(pod->devices->workload)},
          {"node", orNull(pod->nodeName)},
          {"phase", orNull(phaseOf(*pod))},
          {"created", pod->devices->created ? Json(formatTimestamp(*pod->devices->created)) : Json()},
          {"message", orNull(pod->devices->holdUp)},
          {"share", amountJson(total.share)},
          {"memory_bytes", total.memoryBytes},
          {"cores_percent", amountJson(total.cores)},
          {"gpus", std::move(gpus)},
          {"wants", jsonArray(asks, askJson)}};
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
    if (query.node.empty() && query.takesNamespace(pending.pod->namespaceName)) rowOf(*pending.pod).asks = pending.asks;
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

std::string renderPods(const Picture& picture, Format format) {
  const auto ledger = picture.ledger();
  const auto rows = podRows(*ledger, picture.query);
  const Findings findings = findingsIn(*ledger, picture.query);
  if (isDocument(format)) {
    return renderDocument({{"source", picture.source}, {"pods", Json::array()}, {"findings", findingsJson(findings)}},
                          format, {{"pods", rows.size(), [&](const auto& add) {
                                      for (const PodRow& row : rows) add(row.json());
                                    }}});
  }
  const std::string table = renderTable(podTable(rows, format), format);
  return format == Format::Csv ? table : table + findingsText(findings, format) + sourceFooter(picture.source, format);
}

std::string renderPending(const Picture& picture, Format format) {
  constexpr std::size_t kMaxMessageBytes = 100;
  const auto ledger = picture.ledger();
  Table table{{"NAMESPACE", "POD", "WORKLOAD", "AGE", "SCHEME", "WANTS", "SCHEDULER SAYS"}, {}};
  Json pods = Json::array();
  ledger::Charge total;
  for (const auto& pending : ledger->pending) {
    const Pod& pod = *pending.pod;
    if (!picture.query.takesNamespace(pod.namespaceName)) continue;
    total += pending.wanted();
    const PodRow row{&pod, {}, pending.asks};
    if (isDocument(format)) pods.push_back(row.json());
    table.rows.push_back(
        {pod.namespaceName, pod.name, pod.devices->workload, ageOf(pod, picture.now), schemesText(row),
         asksText(pending.asks),
         printable(pod.devices->holdUp, format == Format::Table ? kMaxMessageBytes : std::string::npos)});
  }
  if (isDocument(format)) {
    return renderDocument(
        {{"source", picture.source},
         {"total", {{"pods", table.rows.size()}, {"count", total.slots}, {"memory_bytes", total.memoryBytes}}},
         {"pods", std::move(pods)}},
        format);
  }
  if (format == Format::Csv) return table.csv();
  if (table.rows.empty()) return "No pod is waiting for a GPU.\n" + sourceFooter(picture.source, format);
  const std::string summary =
      fmt::format("Waiting: {}, for {} whole or in part. 'gpumuster why NAMESPACE/POD' explains one.",
                  counted(std::ssize(table.rows), "pod"), counted(total.slots, "GPU"));
  return renderTable(table, format) + '\n' + sentence(summary, format) + sourceFooter(picture.source, format);
}

}  // namespace gpumuster::views
