#include "serve/ledger_scrape.h"

#include <algorithm>

#include "serve/health_metrics.h"
#include "triage/node_health.h"

namespace gpumuster::serve {

void LedgerScrape::refresh(Run& run, NodeLedgers nodes, WallTime now) const {
  std::vector<Basis> bases;
  bases.reserve(nodes.size());
  for (const auto& node : nodes)
    bases.push_back({node->stamp, node->state->witnessed, triage::hasFreshHealth(*node->state, now)});
  if (run.series && run.bases == bases) return;
  MetricsText text;
  writeNodeHealthMetrics(nodes, now, text);
  writeNodeMetrics(nodes, text);
  writeCompatMetrics(nodes, compat_, text);
  run = {std::move(bases), std::make_shared<const PackedMetrics>(text.take())};
}

net::Stream LedgerScrape::of(const ledger::Ledger& ledger, WallTime now) {
  runs_.resize(ledger.nodes.size() / nodesPerRun_ + 1);
  std::vector<Shared<PackedMetrics>> parts;
  net::Stream stream;
  NodeLedgers rest = ledger.nodes;
  for (Run& run : runs_) {
    const NodeLedgers nodes = rest.first(std::min(rest.size(), nodesPerRun_));
    rest = rest.subspan(nodes.size());
    refresh(run, nodes, now);
    parts.push_back(run.series);
    stream.bytes += run.series->sampleBytes();
    stream.heldBytes += run.series->heldBytes();
  }
  MetricsText ofFleet;
  writeFleetMetrics(ledger, ofFleet);
  std::string last = ofFleet.take();
  stream.bytes += parts.front()->headerBytes() + last.size();
  stream.heldBytes += last.size();

  // A family's samples must be together, so each run gives its part of one family before any gives the next.
  stream.appendNext = [parts = std::move(parts), last = std::move(last),
                       done = std::size_t{0}](std::string& out) mutable {
    const std::size_t family = done / parts.size();
    const std::size_t run = done++ % parts.size();
    if (family == parts.front()->families()) return void(out += last);
    if (run == 0) out += parts.front()->header(family);
    parts[run]->appendSamples(family, out);
  };
  return stream;
}

}  // namespace gpumuster::serve
