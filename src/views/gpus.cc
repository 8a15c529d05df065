#include "views/gpus.h"

#include <algorithm>

#include "base/text.h"
#include "views/card_json.h"
#include "views/findings.h"
#include "views/holding_json.h"
#include "views/notes.h"
#include "views/view.h"

namespace gpumuster::views {
namespace {

using ledger::CardAccount;

std::optional<std::int64_t> freeBytesOf(const CardAccount& account) {
  const auto capacity = account.capacityBytes();
  if (!account.free || !capacity) return std::nullopt;
  if (account.free == 0) return 0;
  return account.scheme == ledger::Scheme::TimeSlicing && account.free < 1
             ? std::nullopt
             : std::optional(std::max<std::int64_t>(*capacity - account.held.memoryBytes, 0));
}

Json cardAccountJson(const CardAccount& account, const std::string& node, triage::Verdict health) {
  Json entry = cardJson(account.card, node, health);
  for (const auto& holding : account.holdings) {
    for (const auto& holder : holding.holders) entry["holders"].push_back(holderJson(holding, holder));
  }
  const ledger::Registration* registration = account.registrations.empty() ? nullptr : &account.registrations.front();
  const double cores = registration != nullptr ? static_cast<double>(registration->cores) : 100;
  entry["scheme"] = account.scheme ? Json(ledger::schemeName(*account.scheme)) : Json();
  entry["schedulable_memory_bytes"] = orNull(account.capacityBytes());
  entry["schedulable"] = account.scheme && !account.card.lost && account.withdrawn.empty();
  entry["withdrawn"] = orNull(account.withdrawn);
  entry["allocated"] = {{"share", amountJson(account.held.share)},
                        {"memory_bytes", account.held.memoryBytes},
                        {"cores_percent", amountJson(account.held.cores)},
                        {"slots", account.held.slots}};
  entry["free"] = {
      {"share", account.free ? amountJson(*account.free) : Json()},
      {"memory_bytes", orNull(freeBytesOf(account))},
      {"cores_percent", !account.free ? Json() : amountJson(account.free == 0 ? 0 : cores - account.held.cores)}};
  return entry;
}

std::string gpusDocument(const Picture& picture, const ledger::Ledger& ledger, const Notes& notes, Format format) {
  auto nodes = ledger.nodes;
  std::erase_if(nodes, [&](const auto& node) { return !picture.query.takesNode(node->node().name); });
  std::size_t cards = 0;
  std::size_t holdings = 0;
  for (const auto& node : nodes) {
    cards += node->cards.size();
    holdings += node->unplaced.size();
  }
  const auto unplaced = [&](const auto& add) {
    for (const auto& node : nodes) {
      for (const auto& one : node->unplaced) {
        for (const auto& holder : one.holding.holders) {
          Json entry = holderJson(one.holding, holder);
          entry["node"] = node->node().name;
          add(entry);
        }
      }
    }
  };
  const auto gpus = [&](const auto& add) {
    for (const auto& node : nodes) {
      const triage::NodeHealth health = triage::assess(*node, picture.now);
      for (std::size_t index = 0; index < node->cards.size(); ++index)
        add(cardAccountJson(node->cards[index], node->node().name, health.cards[index].verdict));
    }
  };
  return renderDocument({{"source", picture.source},
                         {"gpus", Json::array()},
                         {"unplaced_holders", Json::array()},
                         {"findings", findingsJson(findingsIn(ledger, picture.query))},
                         {"notes", notes.json()}},
                        format, {{"gpus", cards, gpus}, {"unplaced_holders", holdings, unplaced}});
}

std::string holdingName(const ledger::Holding& holding) {
  return objectKey(holding.namespaceName(), holding.pod ? holding.pod->name : holding.workload());
}

std::string freeCell(const CardAccount& account) {
  if (!account.free) return "?";
  if (account.free == 0 || account.free == 1) return account.free == 0 ? "none" : "all";
  const auto bytes = freeBytesOf(account);
  const std::string percent =
      fmt::format("{}%", std::clamp(static_cast<int>(*account.free * 100 + ledger::kTolerance), 1, 99));
  return bytes && !account.card.migEnabled.value_or(false) ? fmt::format("{} {}", percent, formatBytes(*bytes))
                                                           : percent;
}

std::string holdersCell(const CardAccount& account, Format format) {
  constexpr std::size_t kMaxNamed = 3;
  std::vector<std::string> names;
  for (const auto& holding : account.holdings) names.push_back(holdingName(holding));
  if (const std::size_t count = names.size(); format == Format::Table && count > kMaxNamed + 1) {
    names.resize(kMaxNamed);
    names.push_back(fmt::format("{} more", count - kMaxNamed));
  }
  return join(names, ", ");
}

std::string remarkCell(const CardAccount& account) {
  return !account.withdrawn.empty() && account.card.problem.empty() ? account.withdrawn : cardRemark(account.card);
}

void addCardRows(const ledger::NodeLedger& node, Format format, Table& table) {
  for (const auto& account : node.cards) {
    const Card& card = account.card;
    // Like a short commit hash, the first group is enough to tell cards apart by eye.
    const std::string uuid =
        format == Format::Table && card.uuid.starts_with("GPU-") ? card.uuid.substr(0, 12) : card.uuid;
    table.rows.push_back({node.node().name, card.pciAddress, uuid, card.model.vendor, displayModel(card),
                          displayMemory(card), std::string(account.scheme ? ledger::schemeName(*account.scheme) : ""),
                          freeCell(account), holdersCell(account, format), remarkCell(account)});
  }
}

}  // namespace

std::string renderGpus(const Picture& picture, Format format) {
  const auto ledger = picture.ledger();
  Table table{{"NODE", "PCI ADDRESS", "UUID", "VENDOR", "MODEL", "MEMORY", "SCHEME", "FREE", "HOLDERS", "REMARK"}, {}};
  Notes notes;
  std::string unplaced;
  for (const auto& node : ledger->nodes) {
    if (!picture.query.takesNode(node->node().name)) continue;
    notes.addHardware(nodeRow(*node, picture.now), *picture.settings);
    if (isDocument(format)) continue;
    addCardRows(*node, format, table);
    std::vector<std::string> names;
    for (const auto& one : node->unplaced)
      names.push_back(fmt::format("{} ({})", holdingName(one.holding), displayShare(one.holding.charge.share)));
    if (!names.empty()) unplaced += listItem(node->node().name + ": " + join(names, ", "), format);
  }
  if (isDocument(format)) return gpusDocument(picture, *ledger, notes, format);
  if (format == Format::Csv) return table.csv();
  if (!unplaced.empty()) unplaced.insert(0, heading("Held on cards that are not known", format));
  return renderTable(table, format) + unplaced + findingsText(findingsIn(*ledger, picture.query), format) +
         notes.text(format) + sourceFooter(picture.source, format);
}

}  // namespace gpumuster::views
