#include "views/status.h"

#include <algorithm>
#include <array>
#include <map>

#include "akash/offer.h"
#include "base/text.h"
#include "ledger/stranding.h"
#include "views/findings.h"
#include "views/notes.h"
#include "views/view.h"

namespace gpumuster::views {
namespace {

struct ModelTotal {
  Card example;
  std::int64_t cards = 0;
  std::int64_t nodes = 0;
  const Node* lastNode = nullptr;
};

struct Totals {
  std::int64_t nodes = 0;
  std::int64_t ready = 0;
  std::int64_t cordoned = 0;
  std::int64_t withGpus = 0;
  std::int64_t inInventory = 0;
  std::int64_t cards = 0;
  std::int64_t offered = 0;
  /// `available` only on nodes that take pods.
  Account gpu;
  /// In cards.
  double held = 0;
  double free = 0;
  double stranded = 0;
  std::int64_t pendingPods = 0;
  Findings findings;
  std::vector<ModelTotal> models;
  std::vector<akash::StorageVerdict> storage;
  Notes notes;
};

// A model's place among the totals, by all that is shown of it.
using ModelPlaces = std::map<std::array<std::string, 4>, std::size_t>;

void addModels(const NodeRow& row, std::vector<ModelTotal>& models, ModelPlaces& places) {
  for (const auto& card : row.cards) {
    const auto [place, isNew] = places.try_emplace(
        {card.model.vendor, displayModel(card), displayMemory(card), card.model.interface}, models.size());
    if (isNew) models.push_back({card});
    ModelTotal& total = models[place->second];
    ++total.cards;
    if (std::exchange(total.lastNode, &row.node()) != &row.node()) ++total.nodes;
  }
}

Totals totalsOf(const Picture& picture, const ledger::Ledger& ledger) {
  const akash::Settings& settings = *picture.settings;
  Totals totals{.pendingPods = std::ssize(ledger.pending),
                .findings = ledger.findings(),
                .storage = akash::judgeStorage(*picture.fleet, settings)};
  for (const auto& one : ledger::strandingOf(ledger).entries) totals.stranded += one.amount;
  ModelPlaces places;
  for (const auto& node : ledger.nodes) {
    NodeRow row = nodeRow(*node, picture.now);
    totals.held += node->heldTotal();
    totals.free += node->freeTotal();
    ++totals.nodes;
    totals.ready += row.node().ready ? 1 : 0;
    totals.cordoned += row.node().cordoned ? 1 : 0;
    totals.withGpus += row.cards.empty() ? 0 : 1;
    totals.cards += std::ssize(row.cards);
    if (akash::whyNotInInventory(row.node(), settings).empty()) {
      ++totals.inInventory;
      totals.offered += std::ranges::count_if(akash::gpuOffer(*node->state, settings).offered, &Card::inService);
    }
    if (!row.node().takesPods()) row.accounts.gpu.available = {};
    totals.gpu += row.accounts.gpu;
    addModels(row, totals.models, places);
    totals.notes.addNode(row, picture);
  }
  totals.notes.addStorage(totals.storage);
  std::ranges::stable_sort(totals.models, std::greater(), &ModelTotal::cards);
  return totals;
}

Json statusJson(const Totals& totals, const Picture& picture) {
  const auto model = [](const ModelTotal& total) {
    const CatalogEntry& entry = total.example.model;
    return Json{{"vendor", orNull(entry.vendor)},
                {"model", orNull(entry.name)},
                {"memory_size", orNull(entry.memorySize)},
                {"interface", orNull(entry.interface)},
                {"catalogued", total.example.catalogued},
                {"cards", total.cards},
                {"nodes", total.nodes}};
  };
  const auto storage = [](const akash::StorageVerdict& verdict) {
    return Json{{"name", verdict.name},
                {"offered", verdict.offered},
                {"measured", verdict.measured},
                {"reason", orNull(verdict.reason)}};
  };
  return {{"source", picture.source},
          {"nodes",
           {{"total", totals.nodes},
            {"ready", totals.ready},
            {"cordoned", totals.cordoned},
            {"with_gpus", totals.withGpus}}},
          {"gpus",
           {{"cards", totals.cards},
            {"allocatable", totals.gpu.allocatable.whole()},
            {"requested", totals.gpu.requested.whole()},
            {"free", totals.gpu.available.whole()}}},
          {"ledger",
           {{"held", amountJson(totals.held)},
            {"free", amountJson(totals.free)},
            {"stranded", amountJson(totals.stranded)},
            {"pending_pods", totals.pendingPods}}},
          {"models", jsonArray(totals.models, model)},
          {"akash",
           {{"nodes", totals.inInventory},
            {"cards", totals.offered},
            {"storage_classes", jsonArray(totals.storage, storage)}}},
          {"findings", findingsJson(totals.findings)},
          {"notes", totals.notes.json()}};
}

Table modelTable(const Totals& totals) {
  Table table{{"VENDOR", "MODEL", "MEMORY", "INTERFACE", "CARDS", "NODES"}, {}};
  for (const auto& [card, cards, nodes, last] : totals.models) {
    table.rows.push_back({card.model.vendor, displayModel(card), displayMemory(card),
                          card.catalogued ? card.model.interface : "", std::to_string(cards), std::to_string(nodes)});
  }
  return table;
}

std::string gpusLine(const Totals& totals) {
  std::string line = fmt::format("{}: {} held, {} free", counted(totals.cards, "card"), displayShare(totals.held),
                                 displayShare(totals.free));
  if (totals.stranded > 0) line += fmt::format(" ({} of them stranded)", displayShare(totals.stranded));
  if (const double rest = static_cast<double>(totals.cards) - totals.held - totals.free; rest >= 0.005)
    line += fmt::format(", {} not on offer", displayShare(rest));
  return totals.pendingPods > 0 ? fmt::format("{}; {} waiting", line, counted(totals.pendingPods, "pod")) : line;
}

std::string headline(const Totals& totals, const Picture& picture, Format format) {
  std::vector<std::string> classes;
  for (const auto& verdict : totals.storage) {
    if (verdict.offered) classes.push_back(verdict.name);
  }
  const std::vector<std::pair<const char*, std::string>> lines{
      {"Source", picture.source},
      {"Nodes", fmt::format("{}: {} ready, {} cordoned, {} with GPUs", totals.nodes, totals.ready, totals.cordoned,
                            totals.withGpus)},
      {"GPUs", gpusLine(totals)},
      {"Akash",
       fmt::format("{} and {} in the inventory{}", counted(totals.inInventory, "node"), counted(totals.offered, "card"),
                   classes.empty() ? "" : "; storage " + join(classes, ", "))}};
  std::string out;
  for (const auto& [name, text] : lines) {
    out += format == Format::Markdown ? fmt::format("- **{}** {}\n", name, escapeMarkdown(text))
                                      : fmt::format("{:<8}{}\n", name, printable(text));
  }
  return out;
}

}  // namespace

std::string renderStatus(const Picture& picture, Format format) {
  const auto ledger = picture.ledger();
  const Totals totals = totalsOf(picture, *ledger);
  if (isDocument(format)) return renderDocument(statusJson(totals, picture), format);
  const std::string models = renderTable(modelTable(totals), format);
  if (format == Format::Csv) return models;
  return headline(totals, picture, format) + (totals.models.empty() ? "" : "\n" + models) +
         findingsText(totals.findings, format) + totals.notes.text(format);
}

}  // namespace gpumuster::views
