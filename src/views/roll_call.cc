#include "views/roll_call.h"

#include <cmath>

#include "base/text.h"

namespace gpumuster::views {

std::string reportStatus(const NodeState& state, WallTime now) {
  if (state.stored && !state.stored->error.empty()) return "malformed";
  if (state.report() == nullptr) return "none";
  if (!state.heartbeat) return "undated";
  return state.heartbeat->isStale(now) ? "stale" : "fresh";
}

Result<Grouping> parseGrouping(std::string_view name) {
  if (name == "model") return Grouping::Model;
  if (name == "namespace") return Grouping::Namespace;
  if (name == "node") return Grouping::Node;
  return invalid("'{}' is not model, namespace or node", printable(name, 60));
}

NodeRow nodeRow(const ledger::NodeLedger& node, WallTime now) {
  NodeRow row{node.state, {}, accountsOf(*node.state), reportStatus(*node.state, now)};
  for (const auto& account : node.cards) row.cards.push_back(account.card);
  return row;
}

std::string displayShare(double share) {
  const double hundredths = std::round(share * 100);
  return hundredths == 0 && share >= ledger::kTolerance ? "<0.01"
                                                        : fmt::format("{}", std::max(hundredths, 0.0) / 100 + 0.0);
}

std::string displayModel(const Card& card) {
  if (card.catalogued) return card.model.name;
  if (!card.product.empty()) return card.product;
  if (!card.model.deviceId.empty()) return fmt::format("{}:{}", card.model.vendorId, card.model.deviceId);
  return card.model.name.empty() ? "unknown" : card.model.name;
}

std::string displayMemory(const Card& card) {
  if (!card.model.memorySize.empty()) return card.model.memorySize;
  return card.memoryBytes ? formatBytes(*card.memoryBytes) : "";
}

}  // namespace gpumuster::views
