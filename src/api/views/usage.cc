#include <array>
#include <map>
#include <set>

#include "api/history/past_usage.h"
#include "api/select.h"
#include "base/text.h"

namespace gpumuster::api {
namespace {

struct Usage {
  std::int64_t cards = 0;
  std::int64_t uncertain = 0;
  ledger::Charge held;
  std::set<const Pod*> pods;
  double free = 0;
  double stranded = 0;
  std::int64_t pendingPods = 0;
  std::int64_t pendingGpus = 0;
};

struct UsageTally {
  Source source;
  /// "model", "namespace" or "node".
  std::string by;
  std::map<std::string, Usage> rows;
  Usage total;

  /// A namespace has no cards of its own, and what is pending has no node or model yet.
  [[nodiscard]] bool hasCards() const { return by != "namespace"; }

  void add(const std::string& namespaceName, const std::string& node, const std::string& model, const auto& change) {
    change(total);
    const std::string& key = !hasCards() ? namespaceName : by == "node" ? node : model;
    if (hasCards() ? !node.empty() : !namespaceName.empty()) change(rows[key]);
  }
};

/// One of the two is set.
struct AnyUsage {
  Source source;
  std::string by;
  std::optional<UsageTally> present;
  std::optional<PastUsage> past;
};

struct PresentRow {
  /// Empty for the total.
  std::string_view by;
  const Usage& usage;

  [[nodiscard]] auto ofCards(auto amount) const { return by != "namespace" ? std::optional(amount) : std::nullopt; }
  [[nodiscard]] auto ofPending(auto amount) const {
    return by.empty() || by == "namespace" ? std::optional(amount) : std::nullopt;
  }
};

struct UsageRow {
  /// Empty for the total.
  std::string_view by;
  std::string_view key;
  /// Of a workload.
  std::string_view namespaceName;
  std::optional<PresentRow> present;
  const Figures* past = nullptr;
};

UsageTally tallyUsage(const ViewContext& context) {
  const auto kept = context.ledger();
  const ledger::Ledger& ledger = *kept;
  const Selection& selection = context.selection;
  const auto nodes = context.hardware();
  UsageTally tally{context.source, context.arguments.at("by")};
  // What is held of a model or a node names nobody.
  const bool countsAll = tally.hasCards() && !selection.narrowsPods();
  for (const auto& node : nodes) {
    const std::string& name = node->node().name;
    for (const auto& account : node->cards)
      tally.add("", name, account.card.model.name, [&](Usage& usage) {
        ++usage.cards;
        usage.uncertain += account.card.isUncertain() ? 1 : 0;
      });
    for (const auto& capacity : node->onOffer())
      tally.add("", name, capacity.model,
                [&](Usage& usage) { usage.free += capacity.share * static_cast<double>(capacity.count); });
    node->forEachHolding(
        [&](const ledger::Holding& holding, const ledger::CardAccount* card, const std::string& model) {
          if (!countsAll && !selection.takesHolding(*node, card, holding)) return;
          tally.add(holding.namespaceName(), name, model, [&](Usage& usage) {
            usage.held += holding.charge;
            if (holding.pod) usage.pods.insert(holding.pod.get());
          });
        });
  }
  for (const auto& one : strandedOn(nodes, ledger).entries)
    tally.add("", one.node->node().name, one.model, [&](Usage& usage) { usage.stranded += one.amount; });
  for (const auto& pending : ledger.pending) {
    if (selection.namesOnlyHardware() || !selection.takesPod(*pending.pod)) continue;
    tally.add(pending.pod->namespaceName, "", "", [&](Usage& usage) {
      ++usage.pendingPods;
      usage.pendingGpus += pending.wanted().slots;
    });
  }
  if (const auto unknown = tally.rows.find(""); tally.by == "model" && unknown != tally.rows.end() &&
                                                tally.rows.size() > 1 &&
                                                unknown->second.held.share + unknown->second.free >
                                                    static_cast<double>(unknown->second.cards) + ledger::kTolerance)
    tally.source.remarks.emplace_back(
        "The row 'unknown' has what is held and free on nodes with several models, which the other rows lack.");
  return tally;
}

Record<PresentRow> presentRecord() {
  return Record<PresentRow>()
      .field("cards", [](const PresentRow& it) { return it.ofCards(it.usage.cards); })
      .field(
          "cards_uncertain", [](const PresentRow& it) { return it.ofCards(it.usage.uncertain); }, kUncertainCards)
      .field("pods", [](const PresentRow& it) { return it.usage.pods.size(); })
      .field("held", [](const PresentRow& it) { return it.usage.held.share; })
      .field("memory_bytes", [](const PresentRow& it) { return it.usage.held.memoryBytes; })
      .field("free", [](const PresentRow& it) { return it.ofCards(it.usage.free); })
      .field("stranded", [](const PresentRow& it) { return it.ofCards(it.usage.stranded); })
      .field("pending_pods", [](const PresentRow& it) { return it.ofPending(it.usage.pendingPods); })
      .field("pending_gpus", [](const PresentRow& it) { return it.ofPending(it.usage.pendingGpus); });
}

Record<AnyUsage> usageRecord() {
  const auto row =
      Record<UsageRow>("UsageRow",
                       "A row has the key that `by` names, and the total has none. The fields from `cards` to "
                       "`pending_gpus` are of the present, with `held`, `free` and `stranded` in cards. With `since`, "
                       "those from `gpu_hours` on take their place.")
          .field("model", [](const UsageRow& it) { return known(it.key == usage::kUnknown ? "" : it.key); })
          .onlyIf([](const UsageRow& it) { return it.by == "model"; })
          .field("namespace", [](const UsageRow& it) { return it.by == "workload" ? it.namespaceName : it.key; })
          .onlyIf([](const UsageRow& it) { return it.by == "namespace" || it.by == "workload"; })
          .field("node", &UsageRow::key)
          .onlyIf([](const UsageRow& it) { return it.by == "node"; })
          .field("workload", &UsageRow::key)
          .onlyIf([](const UsageRow& it) { return it.by == "workload"; })
          .field(
              "label", [](const UsageRow& it) { return known(it.key); }, "Its value; null for the pods without it.")
          .onlyIf([](const UsageRow& it) { return it.by.starts_with("label:"); })
          .includeIfAny(presentRecord(), [](const UsageRow& it) { return it.present ? &*it.present : nullptr; })
          .includeIfAny(figuresRecord(), &UsageRow::past);
  const auto rows = [](const AnyUsage& it, Each<UsageRow> each) {
    if (it.past) {
      for (const auto& [key, figures] : it.past->rows) each({it.by, key.second, key.first, std::nullopt, &figures});
    } else {
      for (const auto& [key, usage] : it.present->rows) each({it.by, key, "", PresentRow{it.by, usage}});
    }
  };
  const auto total = [](const AnyUsage& it) {
    return it.past ? UsageRow{.past = &it.past->total} : UsageRow{.present = PresentRow{"", it.present->total}};
  };
  return sourcedRecord<AnyUsage>("Usage")
      .field("by", &AnyUsage::by)
      .includeIfAny(coverageRecord(), [](const AnyUsage& it) { return it.past ? &it.past->coverage : nullptr; })
      .list("rows", rows, row)
      .object("total", total, row);
}

Result<AnyUsage> answerUsage(const Request& request) {
  const std::string by = request["by"];
  const bool isOfPresent = isAmong(std::array{"model", "namespace", "node"}, by);
  if (!isOfPresent && by != "workload" && !(by.starts_with("label:") && by != "label:"))
    return invalid("'{}' is not understood as by, which must be one of model, namespace, node, workload and label:KEY",
                   printable(by, 80));
  if (!request["since"].empty()) {
    PastUsage past = TRY(tallyPastUsage(request));
    return AnyUsage{past.source, by, std::nullopt, std::move(past)};
  }
  for (const char* parameter : {"until", "workload", "label", "focus"}) {
    if (!request[parameter].empty()) return invalid("{} goes with history; give --since, such as 30d", parameter);
  }
  if (!isOfPresent) return invalid("only history is added up by {}; give --since, such as 30d", printable(by, 80));
  UsageTally tally = tallyUsage(TRY(request.context()));
  return AnyUsage{tally.source, by, std::move(tally)};
}

Table::Row usageCells(const std::string& name, const Usage& usage, bool hasCards) {
  const Cell pods = Cell::count(std::ssize(usage.pods));
  const Cell memory = usage.held.memoryBytes > 0 ? Cell::bytes(usage.held.memoryBytes) : Cell::bytes({});
  if (!hasCards)
    return {name,
            pods,
            shareCell(usage.held.share),
            memory,
            Cell::count(usage.pendingPods),
            Cell::count(usage.pendingGpus)};
  return {name,
          cardsCell(usage.cards, usage.uncertain),
          pods,
          shareCell(usage.held.share),
          memory,
          freeCell(usage.free),
          shareCell(usage.stranded),
          Cell::count(usage.uncertain)};
}

Printout usageText(const AnyUsage& any, Format format) {
  if (any.past) return pastUsageText(*any.past, format);
  const UsageTally& tally = *any.present;
  const Column memory{"MEMORY HELD", kAlways, "BYTES"};
  Table table{{"NAMESPACE", "PODS", "GPUS HELD", memory, "PENDING PODS", "PENDING GPUS"}, {}};
  if (tally.hasCards())
    table.header = {tally.by == "node" ? "NODE" : "MODEL",
                    "CARDS",
                    "PODS",
                    "GPUS HELD",
                    memory,
                    "FREE",
                    "STRANDED",
                    kUncertainColumn};
  for (const auto& [name, usage] : tally.rows)
    table.rows.push_back(usageCells(name.empty() ? "unknown" : name, usage, tally.hasCards()));
  if (format != Format::Csv) table.lastRows.push_back(usageCells("(total)", tally.total, tally.hasCards()));
  return {.table = std::move(table)};
}

}  // namespace

View usageView() {
  return defineView(
      {.name = "usage",
       .summary = "Add up what is held and free now, or with --since GPU-hours, energy and cost",
       .description = "How many GPUs are held, free, stranded and awaited now, added up by model, namespace or node. "
                      "With `since`, the GPU-hours that were held and used, their energy and their cost, also by "
                      "workload or by a label "
                      "such as team. Say so if `coverage` is below 1.",
       .example = "gpumuster usage --by namespace --from examples/shared-gpus.yaml",
       .tool = "get_gpu_usage",
       .operationId = "getUsage",
       .parameters =
           selectionParameters(Subject::Hardware) + sortParameter() +
           Parameter{
               .name = "by",
               .description = "What a row stands for: model, namespace or node, and in history workload or label:KEY",
               .fallback = "model"} +
           periodParameters("") + historyFilterParameters() +
           Parameter{.name = "focus",
                     .description = "In place of the table, daily charges in the columns of FOCUS",
                     .type = Parameter::Type::Boolean,
                     .isOutputFormat = true},
       .subject = Subject::Hardware,
       .rows = "rows",
       .permission = Permission::BeTenant,
       .periodParameter = "since",
       .isSearch = true,
       .unsummed = {"coverage"}},
      answerUsage, usageRecord(), usageText);
}

}  // namespace gpumuster::api
