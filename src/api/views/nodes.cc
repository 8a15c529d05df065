#include <algorithm>
#include <cmath>

#include "akash/offer.h"
#include "akash/storage.h"
#include "api/records/findings.h"
#include "api/select.h"
#include "base/text.h"
#include "model/health.h"

namespace gpumuster::api {
namespace {

struct NodeList {
  Source source;
  ViewContext context;
  std::vector<Shared<ledger::NodeLedger>> nodes;
  std::int64_t cards = 0;
  double held = 0;
  double free = 0;
};

struct NodeEntry : NodeRow {
  const ledger::NodeLedger& ledger;
  /// Why it is not in Akash's inventory; empty if it is.
  std::string absence;
  std::vector<std::string> storageClasses;
  std::vector<SectionProblem> problems;
};

using ModelCount = std::pair<const Card*, int>;

NodeList listNodes(const ViewContext& context) {
  NodeList list{sourceOfWholeNodes(context), context, context.nodes()};
  for (const auto& node : list.nodes) {
    list.cards += std::ssize(node->cards);
    list.held += node->heldTotal();
    list.free += node->freeTotal();
  }
  return list;
}

// Each distinct model with its count, in the order of the cards.
std::vector<ModelCount> countModels(const std::vector<Card>& cards) {
  std::vector<ModelCount> counts;
  for (const auto& card : cards) {
    auto same = std::ranges::find_if(counts, [&](const auto& entry) { return entry.first->model == card.model; });
    if (same == counts.end()) same = counts.insert(counts.end(), {&card, 0});
    ++same->second;
  }
  return counts;
}

void forEachNode(const NodeList& list, Each<NodeEntry> each) {
  const akash::Settings& settings = *list.context.settings;
  const auto storage = akash::judgeStorage(list.context.fleet->storageClasses, settings);
  for (const auto& node : list.nodes) {
    NodeEntry entry{nodeRow(*node, list.context.now), *node, akash::whyNotInInventory(node->node(), settings)};
    // These are the operator's business, and may name anybody.
    if (!list.context.selection.tenancy) {
      entry.storageClasses = akash::storageClassesOf(node->node().name, storage, settings);
      if (const NodeReport* report = node->state->report()) entry.problems = report->problems;
    }
    each(entry);
  }
}

Record<Account> accountRecord(std::int64_t (Quantity::*unit)() const) {
  const auto amount = [unit](Quantity Account::* part) {
    return [=](const Account& it) { return (it.*part.*unit)(); };
  };
  return Record<Account>("Account", "One of a node's resources, in the unit that the field's name says.")
      .field("capacity", amount(&Account::capacity))
      .field("allocatable", amount(&Account::allocatable))
      .field("requested", amount(&Account::requested))
      .field("available", amount(&Account::available));
}

Record<NodeEntry> reportRecord() {
  const auto problem = Record<SectionProblem>()
                           .field("section", &SectionProblem::section)
                           .field("reason", &SectionProblem::reason)
                           .field("since", &SectionProblem::since);
  return Record<NodeEntry>()
      .field("status", &NodeEntry::report, reportStatusChoices())
      .field("heartbeat",
             [](const NodeEntry& it) {
               return it.state->heartbeat ? std::optional(it.state->heartbeat->renewed) : std::nullopt;
             })
      .list("problems", &NodeEntry::problems, problem, "The parts of the machine that the daemon could not read.");
}

Record<NodeList> nodesRecord() {
  const auto model = Record<ModelCount>()
                         .field("vendor", [](const ModelCount& it) { return known(it.first->model.vendor); })
                         .field("model", [](const ModelCount& it) { return known(it.first->model.name); })
                         .field("memory_size", [](const ModelCount& it) { return known(it.first->model.memorySize); })
                         .field("cards", &ModelCount::second);
  const auto inventory = Record<NodeEntry>()
                             .field("in_inventory", [](const NodeEntry& it) { return it.absence.empty(); })
                             .field("reason", [](const NodeEntry& it) { return known(it.absence); })
                             .field("storage_classes", &NodeEntry::storageClasses);
  const auto whole = accountRecord(&Quantity::whole);
  const auto node =
      Record<NodeEntry>("Node")
          .field("name", [](const NodeEntry& it) { return it.node().name; })
          .field("ready", [](const NodeEntry& it) { return it.node().ready; })
          .field("cordoned", [](const NodeEntry& it) { return it.node().cordoned; })
          .field("cards", [](const NodeEntry& it) { return it.cards.size(); })
          .field(
              "cards_uncertain", [](const NodeEntry& it) { return it.ledger.uncertainCards(); }, kUncertainCards)
          .field("cards_held", [](const NodeEntry& it) { return it.ledger.heldTotal(); })
          .field("cards_free", [](const NodeEntry& it) { return it.ledger.freeTotal(); })
          .list(
              "models", [](const NodeEntry& it) { return countModels(it.cards); }, model)
          .object(
              "gpus", [](const NodeEntry& it) { return it.accounts.gpu; }, whole,
              "It is in the kubelet's units, which may be slots.")
          .object(
              "cpu_millicores", [](const NodeEntry& it) { return it.accounts.cpu; }, accountRecord(&Quantity::milli))
          .object(
              "memory_bytes", [](const NodeEntry& it) { return it.accounts.memory; }, whole)
          .object(
              "ephemeral_storage_bytes", [](const NodeEntry& it) { return it.accounts.ephemeralStorage; }, whole)
          .field("pods", [](const NodeEntry& it) { return it.state->pods.size(); })
          .group("report", reportRecord())
          .group("akash", inventory);
  const auto total = Record<NodeList>()
                         .field("nodes", [](const NodeList& it) { return it.nodes.size(); })
                         .field("cards", &NodeList::cards)
                         .field("held", &NodeList::held)
                         .field("free", &NodeList::free);
  return sourcedRecord<NodeList>("Nodes").group("total", total).list("nodes", forEachNode, node);
}

std::string reportCell(const NodeRow& row, WallTime now) {
  const Shared<Heartbeat>& heartbeat = row.state->heartbeat;
  const bool isOld = row.report == "stale" && heartbeat->hasExpired(now);
  return row.report + (isOld ? ' ' + formatDuration(now - heartbeat->renewed) : "") +
         (heartbeat && heartbeat->showsWrongClock(now) ? " (wrong clock)" : "");
}

Cell cores(Quantity amount) {
  const auto millicores = static_cast<double>(amount.milli());
  return Cell::of(millicores / 1000, fmt::format("{:g}", std::round(millicores / 100) / 10));
}

// People read "3/8". CSV has a column for the second.
Cell outOf(Cell used, const Cell& whole) {
  used.text += '/' + whole.text;
  return used;
}

Cell statusCell(const Node& node, const akash::Settings& settings, const fit::Demand& asker) {
  std::string status = node.ready ? "Ready" : "NotReady";
  if (node.cordoned) status += ",Cordoned";
  if (node.hasTaint(kFailedTaint)) status += ",GpuFailed";
  if (node.takesPods() && !node.hasTaint(kFailedTaint) && !node.offersGpus()) status += ",Removing";
  if (std::ranges::any_of(node.taints, [&](const Taint& one) { return one.repels() && asker.quoted(one) != one; }))
    status += ",Reserved";
  if (settings.excludes(node.name)) status += ",Excluded";
  return {status, !node.ready || node.hasTaint(kFailedTaint) ? Tone::Bad
                  : node.offersGpus()                        ? Tone::Plain
                                                             : Tone::Doubtful};
}

std::string modelsCell(const NodeRow& row) {
  std::vector<std::string> models;
  for (const auto& [card, count] : countModels(row.cards)) {
    models.emplace_back(trim(fmt::format("{}{} x {} {}", count, card->isUncertain() ? "?" : "", displayModel(*card),
                                         card->catalogued ? displayMemory(*card) : "")));
  }
  return join(models, ", ");
}

std::string schemesCell(const ledger::NodeLedger& node) {
  Names names;
  for (const ledger::CardAccount& account : node.cards) {
    if (account.scheme) names.emplace(ledger::schemeName(*account.scheme));
  }
  return join({names.begin(), names.end()}, "+");
}

Table::Row nodeCells(const ledger::NodeLedger& node, const ViewContext& context) {
  const NodeRow row = nodeRow(node, context.now);
  const Node& object = row.node();
  const auto& [cpu, memory, storage, gpu, akashGpu] = row.accounts;
  const auto withDriver = std::ranges::find_if(row.cards, [](const Card& card) { return !card.driverVersion.empty(); });
  const bool hasGpus = !row.cards.empty() || !node.unplaced.empty();
  const fit::Demand asker{.asker = context.selection.tenancy};
  const auto label = [&](const char* key) { return asker.quoted(key, labelValue(object.labels, key)); };
  std::vector<std::string> taints;
  for (const Taint& taint : object.taints) taints.push_back(asker.quoted(taint).text());
  return {
      object.name,
      statusCell(object, *context.settings, asker),
      Cell::of(row.cards.size(), modelsCell(row)),
      modelsCell(row),
      hasGpus ? shareCell(node.heldTotal()) : Cell::of(0, ""),
      hasGpus ? freeCell(node.freeTotal()) : Cell::of(0, ""),
      outOf(cores(cpu.requested), cores(cpu.allocatable)),
      cores(cpu.allocatable),
      outOf(Cell::bytes(memory.requested.whole()), Cell::bytes(memory.allocatable.whole())),
      Cell::bytes(memory.allocatable.whole()),
      withDriver != row.cards.end() ? withDriver->driverVersion : "",
      {reportCell(row, context.now), row.report == "stale" || row.report == "malformed" ? Tone::Doubtful : Tone::Plain},
      row.cards.empty() ? Cell() : verdictCell(health::assess(node, context.now).verdict),
      schemesCell(node),
      Cell::count(std::ssize(node.state->pods)),
      label("node.kubernetes.io/instance-type"),
      label("topology.kubernetes.io/zone"),
      join(taints, ","),
      Cell::count(node.uncertainCards()),
      object.created ? secondText(*object.created) : "",
      "node/" + object.name};
}

Printout nodesText(const NodeList& list, Format /*format*/) {
  Table table{{"NODE",
               "STATUS",
               "CARDS",
               {"MODELS", kInCsv},
               "HELD",
               "FREE",
               {"CPU USED", kAlways, "CORES"},
               {"CPU ALLOCATABLE", kInCsv, "CORES"},
               {"MEMORY USED", kAlways, "BYTES"},
               {"MEMORY ALLOCATABLE", kInCsv, "BYTES"},
               "DRIVER",
               "REPORT",
               {"HEALTH", kAsDetail},
               {"SCHEME", kAsDetail},
               {"PODS", kAsDetail},
               {"INSTANCE TYPE", kAsDetail},
               {"ZONE", kAsDetail},
               {"TAINTS", kAsDetail},
               kUncertainColumn,
               {"CREATED", kInCsv},
               {"NAME", kAsName}}};
  for (const auto& node : list.nodes) table.rows.push_back(nodeCells(*node, list.context));
  return {.table = std::move(table),
          .ifEmpty = "No node matches.\n",
          .totals = {
              {"node", list.nodes.size(), true}, {"card", list.cards, true}, {"held", list.held}, {"free", list.free}}};
}

}  // namespace

View nodesView() {
  return defineView(
      {.name = "nodes",
       .summary = "List the nodes",
       .description =
           "Each node with its cards, what is held and free, its CPU and memory, and the state of its daemon's report.",
       .example = "gpumuster nodes --from examples/fleet",
       .tool = "list_gpu_nodes",
       .operationId = "listNodes",
       .parameters = selectionParameters(Subject::Hardware, true) + sortParameter(),
       .subject = Subject::Hardware,
       .rows = "nodes",
       .permission = Permission::BeTenant,
       .hasNames = true},
      listNodes, nodesRecord(), nodesText);
}

}  // namespace gpumuster::api
