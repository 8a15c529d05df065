#include "views/nodes.h"

#include <algorithm>
#include <cmath>

#include "akash/offer.h"
#include "base/text.h"
#include "views/view.h"

namespace gpumuster::views {
namespace {

// Each distinct model with its count, in the order of the cards.
std::vector<std::pair<const Card*, int>> countModels(const std::vector<Card>& cards) {
  std::vector<std::pair<const Card*, int>> counts;
  for (const auto& card : cards) {
    auto same = std::ranges::find_if(counts, [&](const auto& entry) { return entry.first->model == card.model; });
    if (same == counts.end()) same = counts.insert(counts.end(), {&card, 0});
    ++same->second;
  }
  return counts;
}

Json accountJson(const Account& account, std::int64_t (Quantity::*unit)() const) {
  return {{"capacity", (account.capacity.*unit)()},
          {"allocatable", (account.allocatable.*unit)()},
          {"requested", (account.requested.*unit)()},
          {"available", (account.available.*unit)()}};
}

Json reportJson(const NodeRow& row) {
  const auto problem = [](const SectionProblem& one) {
    return Json{{"section", one.section}, {"reason", one.reason}, {"since", formatTimestamp(one.since)}};
  };
  const NodeReport* report = row.state->report();
  return {{"status", row.report},
          {"heartbeat", row.state->heartbeat ? Json(formatTimestamp(row.state->heartbeat->renewed)) : Json()},
          {"problems", report != nullptr ? jsonArray(report->problems, problem) : Json::array()}};
}

std::string reportCell(const NodeRow& row, WallTime now) {
  const Shared<Heartbeat>& heartbeat = row.state->heartbeat;
  const bool isOld = row.report == "stale" && heartbeat->hasExpired(now);
  return row.report + (isOld ? ' ' + formatDuration(now - heartbeat->renewed) : "") +
         (heartbeat && heartbeat->showsWrongClock(now) ? " (wrong clock)" : "");
}

Json nodeJson(const ledger::NodeLedger& node, const Picture& picture,
              const std::vector<akash::StorageVerdict>& storage) {
  const NodeRow row = nodeRow(node, picture.now);
  const auto model = [](const std::pair<const Card*, int>& entry) {
    const CatalogEntry& named = entry.first->model;
    return Json{{"vendor", orNull(named.vendor)},
                {"model", orNull(named.name)},
                {"memory_size", orNull(named.memorySize)},
                {"cards", entry.second}};
  };
  const std::string absence = akash::whyNotInInventory(row.node(), *picture.settings);
  return {{"name", row.node().name},
          {"ready", row.node().ready},
          {"cordoned", row.node().cordoned},
          {"cards", row.cards.size()},
          {"cards_held", amountJson(node.heldTotal())},
          {"cards_free", amountJson(node.freeTotal())},
          {"models", jsonArray(countModels(row.cards), model)},
          {"gpus", accountJson(row.accounts.gpu, &Quantity::whole)},
          {"cpu_millicores", accountJson(row.accounts.cpu, &Quantity::milli)},
          {"memory_bytes", accountJson(row.accounts.memory, &Quantity::whole)},
          {"ephemeral_storage_bytes", accountJson(row.accounts.ephemeralStorage, &Quantity::whole)},
          {"pods", row.state->pods.size()},
          {"report", reportJson(row)},
          {"akash",
           {{"in_inventory", absence.empty()},
            {"reason", orNull(absence)},
            {"storage_classes", akash::storageClassesOf(row.node().name, storage, *picture.settings)}}}};
}

std::string cores(Quantity amount) {
  return fmt::format("{:g}", std::round(static_cast<double>(amount.milli()) / 100) / 10);
}

std::vector<std::string> nodeCells(const ledger::NodeLedger& node, const Picture& picture) {
  const NodeRow row = nodeRow(node, picture.now);
  std::vector<std::string> models;
  for (const auto& [card, count] : countModels(row.cards)) {
    models.emplace_back(
        trim(fmt::format("{} x {} {}", count, displayModel(*card), card->catalogued ? displayMemory(*card) : "")));
  }
  std::string status = row.node().ready ? "Ready" : "NotReady";
  if (row.node().cordoned) status += ",Cordoned";
  if (picture.settings->excludes(row.node().name)) status += ",Excluded";
  const auto& [cpu, memory, storage, gpu, akashGpu] = row.accounts;
  const auto withDriver = std::ranges::find_if(row.cards, [](const Card& card) { return !card.driverVersion.empty(); });
  const bool hasGpus = !row.cards.empty() || !node.unplaced.empty();
  return {row.node().name,
          status,
          join(models, ", "),
          hasGpus ? displayShare(node.heldTotal()) : "",
          hasGpus ? displayShare(node.freeTotal()) : "",
          cores(cpu.requested) + "/" + cores(cpu.allocatable),
          formatBytes(memory.requested.whole()) + "/" + formatBytes(memory.allocatable.whole()),
          withDriver != row.cards.end() ? withDriver->driverVersion : "",
          reportCell(row, picture.now)};
}

}  // namespace

std::string renderNodes(const Picture& picture, Format format) {
  auto nodes = picture.ledger()->nodes;
  std::erase_if(nodes, [&](const auto& node) { return !picture.query.takesNode(node->node().name); });
  if (isDocument(format)) {
    const auto storage = akash::judgeStorage(picture.fleet->storageClasses, *picture.settings);
    return renderDocument({{"source", picture.source}, {"nodes", Json::array()}}, format,
                          {{"nodes", nodes.size(), [&](const auto& add) {
                              for (const auto& node : nodes) add(nodeJson(*node, picture, storage));
                            }}});
  }
  Table table{{"NODE", "STATUS", "CARDS", "HELD", "FREE", "CPU USED", "MEMORY USED", "DRIVER", "REPORT"}, {}};
  for (const auto& node : nodes) table.rows.push_back(nodeCells(*node, picture));
  return renderTable(table, format) + sourceFooter(picture.source, format);
}

}  // namespace gpumuster::views
