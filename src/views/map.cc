#include "views/map.h"

#include "base/text.h"
#include "triage/node_health.h"

namespace gpumuster::views {
namespace {

void appendText(std::string_view text, std::string& out) { appendJsonString(printable(text), out); }

void appendMapNode(const ledger::NodeLedger& node, const triage::NodeHealth& health, WallTime now, std::string& out) {
  out += "{\"name\":";
  appendText(node.node().name, out);
  out += fmt::format(R"(,"ready":{},"cordoned":{},"health":"{}","report":"{}","namespaces":[)", node.node().ready,
                     node.node().cordoned, triage::verdictName(health.verdict), reportStatus(*node.state, now));
  Names namespaces;
  node.forEachHolding(
      [&](const ledger::Holding& holding, const auto*, const auto&) { namespaces.insert(holding.namespaceName()); });
  for (const std::string& name : namespaces) appendText(name, out += out.ends_with('[') ? "" : ",");
  double unplaced = 0;
  for (const ledger::Unplaced& one : node.unplaced) unplaced += one.holding.charge.share;
  out += fmt::format(R"(],"held_on_unknown_cards":{},"cards":[)", ledger::roundShare(unplaced));
  for (std::size_t index = 0; index < health.cards.size(); ++index) {
    const bool isPresent = index < node.cards.size();
    appendText(isPresent ? displayModel(node.cards[index].card) : "unknown",
               out += index == 0 ? "{\"model\":" : ",{\"model\":");
    out += fmt::format(R"(,"health":"{}","held":{}}})", triage::verdictName(health.cards[index].verdict),
                       isPresent ? ledger::roundShare(node.cards[index].held.share) : 0);
  }
  out += "]}";
}

}  // namespace

// It is written as text, since a tree of 40,000 objects would cost ten times as much.
std::string renderMap(const Picture& picture) {
  std::string out = "{\"source\":";
  appendText(picture.source, out);
  out += ",\"taken_at\":" + (picture.fleet->takenAt ? '"' + formatTimestamp(*picture.fleet->takenAt) + '"' : "null") +
         ",\"nodes\":[";
  const auto ledger = picture.ledger();
  for (const auto& node : ledger->nodes) {
    const triage::NodeHealth health = triage::assess(*node, picture.now);
    if (!health.cards.empty()) appendMapNode(*node, health, picture.now, out += out.ends_with('[') ? "" : ",");
  }
  return out + "]}\n";
}

}  // namespace gpumuster::views
