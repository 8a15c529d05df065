#include "api/metrics/ledger_scrape.h"

#include <algorithm>

#include "api/metrics/health_metrics.h"
#include "health/cluster/node_health.h"

namespace gpumuster::api {
namespace {

// Gives the parts, which have the same families, and then `next`.
net::Stream interleaved(std::vector<Shared<PackedMetrics>> parts, net::Stream next) {
  net::Stream stream{next.bytes + parts.front()->headerBytes(), next.heldBytes};
  for (const auto& part : parts) {
    stream.bytes += part->sampleBytes();
    stream.heldBytes += part->heldBytes();
  }
  // A family's samples must be together, so each run gives its part of one family before any gives the next.
  stream.appendNext = [parts = std::move(parts), appendRest = std::move(next.appendNext),
                       done = std::size_t{0}](std::string& out) mutable {
    const std::size_t family = done / parts.size();
    const std::size_t run = done++ % parts.size();
    if (family >= parts.front()->families()) return appendRest(out);
    if (run == 0) out += parts.front()->header(family);
    parts[run]->appendSamples(family, out);
  };
  return stream;
}

}  // namespace

void LedgerScrape::refresh(Run& run, NodeLedgers nodes, WallTime now) const {
  std::vector<Basis> bases;
  bases.reserve(nodes.size());
  for (const auto& node : nodes) {
    const NodeState& state = *node->state;
    bases.push_back({node->stamp, state.external,
                     state.heartbeat ? std::optional(state.heartbeat->isStale(now)) : std::nullopt,
                     state.heartbeat && state.heartbeat->showsWrongClock(now)});
  }
  if (run.series && run.bases == bases) return;
  MetricsText text;
  MetricsText ofPods;
  writeNodeHealthMetrics(nodes, now, text);
  writeNodeMetrics(nodes, text, ofPods);
  writePodInfo(nodes, labelKeys_, ofPods);
  writeCompatMetrics(nodes, compat_, text);
  run = {std::move(bases), std::make_shared<const PackedMetrics>(text.take()),
         std::make_shared<const PackedMetrics>(ofPods.take())};
  for (std::size_t place = 0; place < nodes.size(); ++place) {
    if (nodes[place]->node().cordoned || !health::findingsOf(*nodes[place]->state).empty())
      run.troubled.push_back(place);
  }
}

std::vector<Shared<ledger::NodeLedger>> LedgerScrape::troubledIn(const ledger::Ledger& ledger) const {
  std::vector<Shared<ledger::NodeLedger>> nodes;
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    for (const std::size_t place : runs_[run].troubled) nodes.push_back(ledger.nodes.at(run * nodesPerRun_ + place));
  }
  return nodes;
}

net::Stream LedgerScrape::of(const ledger::Ledger& ledger, WallTime now, ScrapeAccess access) {
  runs_.resize(ledger.nodes.size() / nodesPerRun_ + 1);
  std::vector<Shared<PackedMetrics>> parts;
  std::vector<Shared<PackedMetrics>> podParts;
  NodeLedgers rest = ledger.nodes;
  for (Run& run : runs_) {
    const NodeLedgers nodes = rest.first(std::min(rest.size(), nodesPerRun_));
    rest = rest.subspan(nodes.size());
    refresh(run, nodes, now);
    parts.push_back(run.series);
    podParts.push_back(run.podSeries);
  }
  MetricsText ofFleet;
  writeFleetMetrics(ledger, access, ofFleet);
  std::string last = ofFleet.take();
  net::Stream stream{last.size(), last.size()};
  stream.appendNext = [last = std::move(last)](std::string& out) { out += last; };
  if (access == ScrapeAccess::Granted) stream = interleaved(std::move(podParts), std::move(stream));
  return interleaved(std::move(parts), std::move(stream));
}

}  // namespace gpumuster::api
