#include "views/usage.h"

#include <map>
#include <set>
#include <span>

#include "base/text.h"
#include "ledger/stranding.h"
#include "views/view.h"

namespace gpumuster::views {
namespace {

struct Usage {
  std::int64_t cards = 0;
  ledger::Charge held;
  std::set<const Pod*> pods;
  double free = 0;
  double stranded = 0;
  std::int64_t pendingPods = 0;
  std::int64_t pendingGpus = 0;
};

// A namespace has no cards of its own, and what is pending has no node or model yet.
struct UsageTally {
  Grouping by;
  std::map<std::string, Usage> rows;
  Usage total;

  void add(const std::string& namespaceName, const std::string& node, const std::string& model, const auto& change) {
    change(total);
    const std::string& key = by == Grouping::Namespace ? namespaceName : by == Grouping::Node ? node : model;
    if (by == Grouping::Namespace ? !namespaceName.empty() : !node.empty()) change(rows[key]);
  }
};

UsageTally tallyUsage(const ledger::Ledger& ledger, const Query& query) {
  UsageTally tally{query.by};
  for (const auto& node : ledger.nodes) {
    const std::string& name = node->node().name;
    if (!query.takesNode(name)) continue;
    for (const auto& account : node->cards)
      tally.add("", name, account.card.model.name, [](Usage& usage) { ++usage.cards; });
    for (const auto& piece : node->node().takesPods() ? node->free : std::span<const ledger::Piece>())
      tally.add("", name, piece.model,
                [&](Usage& usage) { usage.free += piece.share * static_cast<double>(piece.count); });
    node->forEachHolding([&](const ledger::Holding& holding, const ledger::CardAccount*, const std::string& model) {
      if (!query.takesNamespace(holding.namespaceName())) return;
      tally.add(holding.namespaceName(), name, model, [&](Usage& usage) {
        usage.held += holding.charge;
        if (holding.pod) usage.pods.insert(holding.pod.get());
      });
    });
  }
  for (const auto& one : ledger::strandingOf(ledger).entries) {
    if (query.takesNode(one.node->node().name))
      tally.add("", one.node->node().name, one.model, [&](Usage& usage) { usage.stranded += one.amount; });
  }
  for (const auto& pending : ledger.pending) {
    if (!query.node.empty() || !query.takesNamespace(pending.pod->namespaceName)) continue;
    tally.add(pending.pod->namespaceName, "", "", [&](Usage& usage) {
      ++usage.pendingPods;
      usage.pendingGpus += pending.wanted().slots;
    });
  }
  return tally;
}

Json usageJson(const Usage& usage, bool hasCards, bool hasPending) {
  const auto when = [](bool applies, Json value) { return applies ? std::move(value) : Json(); };
  return {{"cards", when(hasCards, usage.cards)},
          {"pods", usage.pods.size()},
          {"held", amountJson(usage.held.share)},
          {"memory_bytes", usage.held.memoryBytes},
          {"free", when(hasCards, amountJson(usage.free))},
          {"stranded", when(hasCards, amountJson(usage.stranded))},
          {"pending_pods", when(hasPending, usage.pendingPods)},
          {"pending_gpus", when(hasPending, usage.pendingGpus)}};
}

std::vector<std::string> usageCells(const std::string& name, const Usage& usage, bool hasCards) {
  const std::string pods = std::to_string(usage.pods.size());
  const std::string memory = usage.held.memoryBytes > 0 ? formatBytes(usage.held.memoryBytes) : "";
  if (!hasCards)
    return {name,
            pods,
            displayShare(usage.held.share),
            memory,
            std::to_string(usage.pendingPods),
            std::to_string(usage.pendingGpus)};
  return {name,
          std::to_string(usage.cards),
          pods,
          displayShare(usage.held.share),
          memory,
          displayShare(usage.free),
          displayShare(usage.stranded)};
}

std::string strandedDetail(const ledger::Stranded& one, const ledger::TypicalPod& typical) {
  const auto cores = [](std::int64_t millicores) {
    return fmt::format("{} CPU", static_cast<double>(std::max<std::int64_t>(millicores, 0)) / 1000);
  };
  const auto against = [&](const std::string& left, const std::string& usual) {
    return one.byPendingPods ? left + " is left, too little for the pending pods"
                             : fmt::format("{} is left, and the typical GPU pod has {}", left, usual);
  };
  switch (one.cause) {
    case ledger::Cause::Cpu:
      return against(cores(one.node->spareMillicores), cores(typical.millicores));
    case ledger::Cause::Memory:
      return against(formatBytes(std::max<std::int64_t>(one.node->spareMemoryBytes, 0)),
                     formatBytes(typical.memoryBytes));
    case ledger::Cause::Pods:
      return "the node has as many pods as it may";
    case ledger::Cause::Fragmentation:
      break;
  }
  return one.byPendingPods ? "too few or too small for any pending pod"
                           : fmt::format("less than the typical share of {}, or with no slot or compute left",
                                         displayShare(typical.share));
}

}  // namespace

std::string renderUsage(const Picture& picture, Format format) {
  const auto ledger = picture.ledger();
  const UsageTally tally = tallyUsage(*ledger, picture.query);
  const bool hasCards = tally.by != Grouping::Namespace;
  const char* by = !hasCards ? "namespace" : tally.by == Grouping::Node ? "node" : "model";
  if (isDocument(format)) {
    const auto rowJson = [&](const auto& entry) {
      Json row{{by, orNull(entry.first)}};
      row.update(usageJson(entry.second, hasCards, !hasCards));
      return row;
    };
    return renderDocument({{"source", picture.source},
                           {"by", by},
                           {"rows", jsonArray(tally.rows, rowJson)},
                           {"total", usageJson(tally.total, true, true)}},
                          format);
  }
  Table table{{"NAMESPACE", "PODS", "GPUS HELD", "MEMORY HELD", "PENDING PODS", "PENDING GPUS"}, {}};
  if (hasCards)
    table.header = {
        tally.by == Grouping::Node ? "NODE" : "MODEL", "CARDS", "PODS", "GPUS HELD", "MEMORY HELD", "FREE", "STRANDED"};
  for (const auto& [name, usage] : tally.rows)
    table.rows.push_back(usageCells(name.empty() ? "unknown" : name, usage, hasCards));
  if (format != Format::Csv) table.rows.push_back(usageCells("(total)", tally.total, hasCards));
  return renderTable(table, format) + sourceFooter(picture.source, format);
}

std::string renderStranded(const Picture& picture, Format format) {
  const auto ledger = picture.ledger();
  const ledger::Stranding stranding = ledger::strandingOf(*ledger);
  Table table{{"NODE", "MODEL", "GPUS", "CAUSE", "WHY"}, {}};
  Json entries = Json::array();
  double total = 0;
  for (const auto& one : stranding.entries) {
    const std::string& node = one.node->node().name;
    if (!picture.query.takesNode(node)) continue;
    const std::string cause(ledger::kCauseNames.at(static_cast<std::size_t>(one.cause)));
    const std::string detail = strandedDetail(one, stranding.typical);
    total += one.amount;
    table.rows.push_back({node, one.model, displayShare(one.amount), cause, detail});
    entries.push_back({{"node", node},
                       {"model", orNull(one.model)},
                       {"gpus", amountJson(one.amount)},
                       {"cause", cause},
                       {"yardstick", one.byPendingPods ? "pending" : "typical"},
                       {"summary", detail}});
  }
  if (isDocument(format)) {
    const Json typical{{"cpu_millicores", stranding.typical.millicores},
                       {"memory_bytes", stranding.typical.memoryBytes},
                       {"share", amountJson(stranding.typical.share)}};
    return renderDocument({{"source", picture.source},
                           {"total", amountJson(total)},
                           {"typical_pod", typical},
                           {"stranded", std::move(entries)}},
                          format);
  }
  if (format == Format::Csv) return table.csv();
  const std::string body = table.rows.empty() ? "No free GPU is stranded.\n"
                                              : renderTable(table, format) + '\n' +
                                                    sentence("Stranded GPUs in all: " + displayShare(total), format);
  return body + sourceFooter(picture.source, format);
}

}  // namespace gpumuster::views
