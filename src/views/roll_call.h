#pragma once

#include <string>
#include <vector>

#include "akash/settings.h"
#include "akash/storage.h"
#include "audit/opinions.h"
#include "ledger/accounts.h"
#include "ledger/ledger.h"
#include "model/fleet.h"
#include "views/format.h"

namespace gpumuster::views {

enum class Grouping : std::uint8_t { Model, Namespace, Node };

/// How a view is narrowed. Empty text stands for all.
struct Query {
  std::string node;
  std::string namespaceName;
  Grouping by = Grouping::Model;

  [[nodiscard]] bool takesNode(std::string_view name) const { return node.empty() || node == name; }
  [[nodiscard]] bool takesNamespace(std::string_view name) const {
    return namespaceName.empty() || namespaceName == name;
  }
};

/// "model", "namespace" or "node".
Result<Grouping> parseGrouping(std::string_view name);

/// What every view is made from.
struct Picture {
  Shared<Fleet> fleet;
  Shared<akash::Settings> settings;
  /// Where it came from, in words.
  std::string source;
  WallTime now;
  Query query;
  /// Pictures that share it share the work for the nodes that they have in common.
  std::shared_ptr<ledger::Bookkeeper> bookkeeper = std::make_shared<ledger::Bookkeeper>();

  Shared<audit::Opinions> opinions = std::make_shared<const audit::Opinions>();

  [[nodiscard]] Shared<ledger::Ledger> ledger() const { return bookkeeper->of(fleet, {settings, &settings->catalog}); }
};

using Renderer = std::string (*)(const Picture&, Format);

struct NodeRow {
  Shared<NodeState> state;
  std::vector<Card> cards;
  NodeAccounts accounts;
  /// "fresh", "stale", "undated" (no heartbeat is known), "malformed" or "none".
  std::string report;

  [[nodiscard]] const Node& node() const { return *state->node; }
};

/// As NodeRow::report.
std::string reportStatus(const NodeState& state, WallTime now);
NodeRow nodeRow(const ledger::NodeLedger& node, WallTime now);

/// A card's model for people: "h100", or the maker's name if no catalog has it.
std::string displayModel(const Card& card);
/// "80Gi": the nominal size where there is one.
std::string displayMemory(const Card& card);
/// In cards, to two decimals: "3", "0.25".
std::string displayShare(double share);

}  // namespace gpumuster::views
