#include "serve/ledger_scrape.h"

#include <algorithm>

namespace gpumuster::serve {

void LedgerScrape::append(const ledger::Ledger& ledger, net::Pieces& pieces) {
  runs_.resize(ledger.nodes.size() / nodesPerRun_ + 1);
  NodeLedgers rest = ledger.nodes;
  for (Run& run : runs_) {
    const NodeLedgers nodes = rest.first(std::min(rest.size(), nodesPerRun_));
    rest = rest.subspan(nodes.size());
    if (!run.text || !std::ranges::equal(run.stamps, nodes, {}, {}, &ledger::NodeLedger::stamp)) {
      const auto text = std::make_shared<MetricsText>();
      writeNodeMetrics(nodes, *text);
      writeCompatMetrics(nodes, compat_, *text);
      text->shrink();
      run = {{}, text};
      for (const auto& node : nodes) run.stamps.push_back(node->stamp);
    }
    pieces.owners.push_back(run.text);
  }
  for (std::size_t family = 0; family < runs_.front().text->families(); ++family) {
    pieces.texts.push_back(runs_.front().text->header(family));
    for (const Run& run : runs_) pieces.texts.push_back(run.text->samples(family));
  }

  MetricsText ofFleet;
  writeFleetMetrics(ledger, ofFleet);
  const auto text = std::make_shared<const std::string>(ofFleet.take());
  pieces.texts.emplace_back(*text);
  pieces.owners.push_back(text);
}

}  // namespace gpumuster::serve
