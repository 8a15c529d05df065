#include <algorithm>

#include "api/records/card.h"
#include "api/records/findings.h"
#include "api/records/holding.h"
#include "api/records/notes.h"
#include "api/select.h"
#include "api/selected_findings.h"
#include "base/text.h"

namespace gpumuster::api {
namespace {

using ledger::CardAccount;

struct GpuList {
  Source source;
  WallTime now;
  Selection selection;
  std::vector<Shared<ledger::NodeLedger>> nodes;
  Findings findings;
  Notes notes;
  std::int64_t cards = 0;
  double held = 0;
  double free = 0;
  /// By node: what is free there beyond the cards that are known to be.
  std::map<std::string, double> unplacedFree;
};

struct GpuEntry : CardOnNode {
  const CardAccount& account;
  const Selection& selection;
  std::string withdrawn;
  std::optional<double> free;
};

struct UnplacedHolder : HeldPart {
  const std::string& node;
};

// Under a selection by use, only the selected pods' count.
bool isListed(const ledger::Unplaced& one, const ledger::NodeLedger& node, const Selection& selection) {
  return selection.isOfFree || !selection.narrowsPods() || selection.takesHolding(node, nullptr, one.holding);
}

void addTotals(const ledger::NodeLedger& node, GpuList& list) {
  double free = 0;
  for (const CardAccount& account : node.cards) {
    if (!list.selection.takesCard(node, account)) continue;
    ++list.cards;
    list.held += account.held.share;
    free += freeOf(account, node.node()).value_or(0);
  }
  for (const ledger::Unplaced& one : node.unplaced)
    list.held += isListed(one, node, list.selection) ? one.holding.charge.share : 0;
  const bool isOfPods = list.selection.narrowsPods() && !list.selection.isOfFree;
  list.free += isOfPods ? std::min(free, node.freeTotal()) : node.freeTotal();
  if (!isOfPods && node.freeTotal() - free >= 10 * ledger::kTolerance)
    list.unplacedFree[node.node().name] = node.freeTotal() - free;
}

GpuList listGpus(const ViewContext& context) {
  GpuList list{context.source, context.now, context.selection, context.nodes(), ledgerFindingsOf(context)};
  list.notes.addForbidden(*context.fleet);
  for (const auto& node : list.nodes) {
    addTotals(*node, list);
    if (!context.selection.tenancy) list.notes.addHardware(nodeRow(*node, context.now), *context.settings);
  }
  if (context.selection.isOfFree && !list.unplacedFree.empty())
    list.source.remarks.push_back(
        fmt::format("More is free on {}, where it is not known which cards those are; see 'gpumuster nodes --free'.",
                    counted(std::ssize(list.unplacedFree), "node")));
  return list;
}

// Empty if nothing keeps the card from new pods.
std::string whyWithdrawn(const CardAccount& account, const Node& node, const health::NodeHealth& health,
                         const Selection& selection) {
  const auto cause = std::ranges::find_if(health.findings, [&](const Finding& one) {
    return one.severity == Severity::Failed && health::concerns(one, account.card.id(), account.card.model.vendor);
  });
  if (account.card.withheld && cause != health.findings.end()) return "failed: " + cause->summary;
  if (selection.tenancy && account.scheme == ledger::Scheme::Dra && contains(account.withdrawn, "taint"))
    return "it has a taint";
  return account.withdrawn.empty() ? std::string(node.whyNoGpusOnOffer()) : account.withdrawn.str();
}

std::optional<std::int64_t> freeBytesOf(const GpuEntry& gpu) {
  const auto capacity = gpu.account.capacityBytes();
  if (!gpu.free || !capacity) return std::nullopt;
  if (gpu.free == 0) return 0;
  return gpu.account.scheme == ledger::Scheme::TimeSlicing && gpu.free < 1
             ? std::nullopt
             : std::optional(std::max<std::int64_t>(*capacity - gpu.account.held.memoryBytes, 0));
}

std::optional<double> freeCoresOf(const GpuEntry& gpu) {
  if (!gpu.free || gpu.free == 0) return gpu.free;
  const auto& registrations = gpu.account.registrations;
  return (registrations.empty() ? 100 : static_cast<double>(registrations.front().cores)) - gpu.account.held.cores;
}

void forEachGpu(const GpuList& list, Each<GpuEntry> each) {
  for (const auto& node : list.nodes) {
    const health::NodeHealth health = health::assess(*node, list.now);
    for (std::size_t index = 0; index < node->cards.size(); ++index) {
      const CardAccount& account = node->cards[index];
      if (!list.selection.takesCard(*node, account)) continue;
      each({{account.card, node->node().name, health.cards[index].verdict},
            account,
            list.selection,
            whyWithdrawn(account, node->node(), health, list.selection),
            freeOf(account, node->node())});
    }
  }
}

void forEachHolder(const GpuEntry& gpu, Each<HeldPart> each) {
  for (const auto& holding : gpu.account.holdings) {
    for (const auto& holder : holding.holders) each({holding, holder, !gpu.selection.shows(holding.namespaceName())});
  }
}

void forEachUnplaced(const GpuList& list, Each<UnplacedHolder> each) {
  for (const auto& node : list.nodes) {
    for (const auto& one : node->unplaced) {
      if (!isListed(one, *node, list.selection)) continue;
      for (const auto& holder : one.holding.holders)
        each({{one.holding, holder, !list.selection.shows(one.holding.namespaceName())}, node->node().name});
    }
  }
}

Record<GpuList> gpusRecord() {
  using ledger::Charge;
  const auto allocated = Record<Charge>()
                             .field("share", &Charge::share)
                             .field("memory_bytes", &Charge::memoryBytes)
                             .field("cores_percent", &Charge::cores)
                             .field("slots", &Charge::slots);
  const auto free = Record<GpuEntry>()
                        .field("share", &GpuEntry::free)
                        .field("memory_bytes", freeBytesOf)
                        .field("cores_percent", freeCoresOf);
  const auto gpu =
      Record<GpuEntry>("Gpu", "One card.")
          .include(cardRecord())
          .list("holders", forEachHolder, holderRecord())
          .field(
              "scheme",
              [](const GpuEntry& it) { return known(it.account.scheme ? ledger::schemeName(*it.account.scheme) : ""); },
              schemeChoices())
          .field("schedulable_memory_bytes", [](const GpuEntry& it) { return it.account.capacityBytes(); })
          .field("schedulable",
                 [](const GpuEntry& it) { return it.account.scheme && !it.card.lost && it.withdrawn.empty(); })
          .field(
              "withdrawn", [](const GpuEntry& it) { return known(it.withdrawn); }, "Why it is not on offer.")
          .object(
              "allocated", [](const GpuEntry& it) { return it.account.held; }, allocated)
          .group("free", free,
                 "An amount is null if a holder's card is not known, and zero if the card is not on offer.");
  const auto unplaced = Record<UnplacedHolder>("UnplacedHolder", "A holder whose card is not known.")
                            .include(holderRecord())
                            .field("node", [](const UnplacedHolder& it) { return it.node; });
  using Rest = std::pair<const std::string, double>;
  const auto rest = Record<Rest>().field("node", &Rest::first).field("free", &Rest::second);
  const auto total =
      Record<GpuList>().field("cards", &GpuList::cards).field("held", &GpuList::held).field("free", &GpuList::free);
  return sourcedRecord<GpuList>("Gpus")
      .group("total", total)
      .list("gpus", forEachGpu, gpu)
      .list("unplaced_holders", forEachUnplaced, unplaced)
      .list("unplaced_free", &GpuList::unplacedFree, rest,
            "What is free on a node beyond the cards that are known to be.")
      .list("findings", &GpuList::findings, findingRecord())
      .list("notes", [](const GpuList& it) { return std::span(it.notes.all()); }, noteRecord());
}

std::string holdingName(const ledger::Holding& holding, const Selection& selection) {
  if (!selection.shows(holding.namespaceName())) return "(another tenant)";
  return objectKey(holding.namespaceName(), holding.pod ? holding.pod->name : holding.workload());
}

Cell restCell(const GpuEntry& gpu) {
  Cell cell = freeCell(gpu.free);
  if (!gpu.free) return cell;
  const auto bytes = gpu.card.migEnabled.value_or(false) ? std::nullopt : freeBytesOf(gpu);
  cell.text = gpu.free == 0 ? "none"
              : gpu.free == 1
                  ? "all"
                  : fmt::format("{}%{}", std::clamp(static_cast<int>(*gpu.free * 100 + ledger::kTolerance), 1, 99),
                                bytes ? ' ' + formatBytes(*bytes) : "");
  return cell;
}

std::string holdersCell(const GpuEntry& gpu, bool isShort) {
  constexpr std::size_t kMaxNamed = 3;
  std::vector<std::string> names;
  for (const auto& holding : gpu.account.holdings) names.push_back(holdingName(holding, gpu.selection));
  if (const std::size_t count = names.size(); isShort && count > kMaxNamed + 1) {
    names.resize(kMaxNamed);
    names.push_back(fmt::format("{} more", count - kMaxNamed));
  }
  return join(names, ", ");
}

Table::Row gpuCells(const GpuEntry& gpu) {
  const Card& card = gpu.card;
  const bool saysWithdrawn = !gpu.withdrawn.empty() && card.problem.empty();
  const Tone tone = gpu.health == health::Verdict::Failed ? Tone::Bad : saysWithdrawn ? Tone::Doubtful : Tone::Plain;
  return {gpu.node,
          card.pciAddress,
          shortUuid(card.uuid),
          card.uuid,
          card.model.vendor,
          displayModel(card),
          Cell::of(card.memoryBytes, displayMemory(card)),
          std::string(gpu.account.scheme ? ledger::schemeName(*gpu.account.scheme) : ""),
          shareCell(gpu.account.held.share),
          restCell(gpu),
          Cell::bytes(freeBytesOf(gpu)),
          holdersCell(gpu, true),
          holdersCell(gpu, false),
          verdictCell(gpu.health),
          card.driverVersion,
          {saysWithdrawn ? gpu.withdrawn : cardRemark(card), tone},
          card.uuid.empty() ? gpu.node + '/' + gpu.account.id.str() : card.uuid.str()};
}

Printout gpusText(const GpuList& list, Format format) {
  constexpr unsigned kInFull = kAlways & ~kInNarrow;
  Table table{{"NODE",
               "PCI ADDRESS",
               {"UUID", kInNarrow},
               {"UUID", kInFull},
               "VENDOR",
               "MODEL",
               {"MEMORY", kAlways, "BYTES"},
               "SCHEME",
               {"HELD", kAsDetail},
               "FREE",
               {"FREE MEMORY", kInCsv, "BYTES"},
               {"HOLDERS", kInNarrow},
               {"HOLDERS", kInFull},
               {"HEALTH", kAsDetail},
               {"DRIVER", kAsDetail},
               "REMARK",
               {"NAME", kAsName}}};
  forEachGpu(list, [&](const GpuEntry& gpu) { table.rows.push_back(gpuCells(gpu)); });
  std::string unplaced;
  std::string free;
  for (const auto& node : list.nodes) {
    const std::string& name = node->node().name;
    std::vector<std::string> holders;
    double held = 0;
    for (const auto& one : node->unplaced) {
      if (!isListed(one, *node, list.selection)) continue;
      holders.push_back(
          fmt::format("{} ({})", holdingName(one.holding, list.selection), displayShare(one.holding.charge.share)));
      held += one.holding.charge.share;
    }
    const double rest = list.unplacedFree.contains(name) ? list.unplacedFree.at(name) : 0;
    if (!holders.empty()) unplaced += listItem(name + ": " + join(holders, ", "), format);
    if (rest > 0) free += listItem(name + ": " + displayShare(rest), format);
    // So that the columns add up to the totals.
    if (format == Format::Csv && (!holders.empty() || rest > 0))
      table.lastRows.push_back({name, "", "", "", "", "", "", "", shareCell(held), shareCell(rest), "", "",
                                join(holders, ", "), "", "", "on cards that are not known", ""});
  }
  if (!unplaced.empty()) unplaced.insert(0, heading("Held on cards that are not known", format));
  if (!free.empty()) unplaced += heading("Free, on cards that are not known", format) + free;
  return {.table = std::move(table),
          .ifEmpty = list.unplacedFree.empty() ? "No card matches.\n" : "No one card is known to be free.\n",
          .totals = {{"card", list.cards, true}, {"held", list.held}, {"free", list.free}},
          .after = unplaced + findingsText(list.findings, format) + list.notes.text(format)};
}

}  // namespace

View gpusView() {
  return defineView(
      {.name = "gpus",
       .summary = "List the cards, with their holders and what is free",
       .description = "Each card with its model, its health, the pods that hold it and what is left of it.",
       .example = "gpumuster gpus --from examples/shared-gpus.yaml",
       .tool = "list_gpus",
       .operationId = "listGpus",
       .parameters = selectionParameters(Subject::Hardware, true) + sortParameter(),
       .subject = Subject::Hardware,
       .rows = "gpus",
       .permission = Permission::BeTenant,
       .hasNames = true},
      listGpus, gpusRecord(), gpusText);
}

}  // namespace gpumuster::api
