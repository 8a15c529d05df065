#include <algorithm>

#include "base/text.h"
#include "views/findings.h"
#include "views/health.h"
#include "views/sample_json.h"
#include "views/view.h"

namespace gpumuster::views {
namespace {

struct LoadRow {
  std::string node;
  /// With the ledger's pods.
  CardSample sample;
};

void addLoadRows(const ledger::NodeLedger& node, std::vector<LoadRow>& rows) {
  const NodeState& state = *node.state;
  std::vector<CardSample> samples = state.stored ? state.stored->samples : std::vector<CardSample>();
  if (samples.empty() && state.witnessed) samples = state.witnessed->cards;
  for (const ledger::CardAccount& account : node.cards) {
    auto sample =
        std::ranges::find_if(samples, [&](const CardSample& one) { return one.id.matches(account.card.id()); });
    if (sample == samples.end())
      sample =
          samples.insert(samples.end(), {account.card.id(), account.card.model.vendor, displayModel(account.card)});
    sample->id.complete(account.card.id());
    Names listed(sample->pods.begin(), sample->pods.end());
    for (const ledger::Holding& holding : account.holdings) {
      const std::string pod = objectKey(holding.namespaceName(), holding.podName());
      if (holding.pod && listed.insert(pod).second) sample->pods.push_back(pod);
    }
  }
  for (CardSample& sample : samples) rows.push_back({node.node().name, std::move(sample)});
}

std::vector<LoadRow> loadRows(const Picture& picture) {
  std::vector<LoadRow> rows;
  const auto ledger = picture.ledger();
  for (const auto& node : ledger->nodes) {
    if (picture.query.takesNode(node->node().name)) addLoadRows(*node, rows);
  }
  for (const auto& [name, witnessed] : picture.fleet->witnesses->strays) {
    for (const CardSample& sample :
         picture.query.takesNode(name) ? std::span(witnessed->cards) : std::span<const CardSample>())
      rows.push_back({name, sample});
  }
  return rows;
}

}  // namespace

std::string renderUtilization(const Picture& picture, Format format) {
  const std::vector<LoadRow> rows = loadRows(picture);
  std::vector<triage::OpenCheck> open;
  for (const Unchecked& one : picture.fleet->witnesses->unread) triage::addOpenCheck(open, one, "");
  for (const Unchecked& one : picture.fleet->witnesses->notFound) triage::addOpenCheck(open, one, "");
  double load = 0;
  std::int64_t measured = 0;
  for (const auto& [node, sample] : rows) {
    const auto percent = sample.readings[Gauge::Utilization];
    load += percent.value_or(0);
    measured += percent ? 1 : 0;
    if (!percent && !sample.readings[Gauge::MemoryUsed])
      triage::addOpenCheck(
          open,
          {"readings",
           "reports hold none; name the Prometheus that scrapes dcgm-exporter or gpumuster-node with --prometheus"},
          node);
  }
  const double mean = load / std::max(static_cast<double>(measured), 1.0);
  if (isDocument(format)) {
    const auto rowJson = [](const LoadRow& row) {
      Json entry = {{"node", orNull(row.node)}};
      entry.update(sampleJson(row.sample));
      entry["pods"] = row.sample.pods;
      return entry;
    };
    return renderDocument({{"source", picture.source},
                           {"cards", rows.size()},
                           {"measured_cards", measured},
                           {"mean_utilization_percent", measured > 0 ? amountJson(mean) : Json()},
                           {"unchecked", openChecksJson(open)},
                           {"gpus", jsonArray(rows, rowJson)}},
                          format);
  }
  Table table{{"NODE"}, {}};
  table.header.insert(table.header.end(), kSampleHeader.begin(), kSampleHeader.end());
  table.header.emplace_back("PODS");
  for (const auto& [node, sample] : rows) {
    auto& cells = table.rows.emplace_back(sampleCells(sample, format == Format::Table));
    cells.insert(cells.begin(), node);
    cells.push_back(nameSome(sample.pods));
  }
  if (format == Format::Csv) return table.csv();
  const std::string summary = fmt::format("{}; the load of {} is known{}.", counted(std::ssize(rows), "card"), measured,
                                          measured > 0 ? fmt::format(", and is {:.0f}% on average", mean) : "");
  return sentence(summary, format) + openChecksText(open, format) + '\n' + renderTable(table, format) +
         sourceFooter(picture.source, format);
}

}  // namespace gpumuster::views
