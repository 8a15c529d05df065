#include "api/records/pod.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "api/output/text.h"
#include "api/records/findings.h"
#include "api/records/holding.h"
#include "base/text.h"

namespace gpumuster::api {
namespace {

std::string phaseOf(const Pod& pod) {
  return pod.devices->terminating                             ? "Terminating"
         : pod.devices->phase.empty() && pod.nodeName.empty() ? "Pending"
                                                              : pod.devices->phase;
}

std::string heldCardsCell(const PodRow& row, Format format) {
  constexpr std::size_t kMaxNamed = 2;
  if (row.holds.empty()) return (row.pod->nodeName.empty() ? "wants " : "asked for ") + requestsText(row.requests);
  const auto isKnown = [](const PodRow::Hold& hold) { return hold.card != nullptr; };
  if (format == Format::Table && row.holds.size() > kMaxNamed && std::ranges::all_of(row.holds, isKnown))
    return counted(std::ssize(row.holds), "card");
  std::vector<std::string> ids;
  for (const auto& hold : row.holds)
    ids.push_back(!isKnown(hold) ? "?" : format == Format::Table ? shortUuid(hold.card->id) : hold.card->id.str());
  return join(ids, ", ");
}

std::string modelsCell(const PodRow& row) {
  Names models;
  for (const auto& hold : row.holds)
    models.insert(hold.card != nullptr ? displayModel(hold.card->card) : std::string(hold.model));
  models.erase("");
  return join({models.begin(), models.end()}, ", ");
}

// With nothing known of the nodes, their accounts would be guesses.
void addBoundByRequests(const ViewContext& context, const ledger::Ledger& ledger, std::vector<PodRow>& rows) {
  for (const auto& state : context.fleet->nodes) {
    for (const auto& pod : state->pods) {
      const ledger::Pending asked{pod, ledger::requestsOf(*pod, *ledger.requestConfig, context.fleet.get())};
      if (!asked.requests.empty() && context.selection.takesPod(*pod))
        rows.push_back(waitingRow(asked, context.selection));
    }
  }
}

void addHolders(const ledger::NodeLedger& node, const Selection& selection, std::vector<PodRow>& rows) {
  std::map<const Pod*, std::size_t> places;
  node.forEachHolding([&](const ledger::Holding& holding, const ledger::CardAccount* card, const std::string& model) {
    if (!holding.pod || !selection.takesHolding(node, card, holding)) return;
    const auto [place, isNew] = places.try_emplace(holding.pod.get(), rows.size());
    if (isNew) rows.push_back({.pod = holding.pod.get(), .message = selection.quoted(holding.pod->devices->holdUp)});
    rows[place->second].holds.push_back({&holding, card, model});
  });
}

}  // namespace

std::optional<ledger::Charge> PodRow::held() const {
  if (!pod->nodeName.empty() && !requests.empty()) return std::nullopt;
  ledger::Charge total;
  for (const auto& hold : holds) total += hold.holding->charge;
  return total;
}

std::string schemesText(const PodRow& row) {
  Names names;
  for (const auto& hold : row.holds) names.emplace(ledger::schemeName(hold.holding->scheme));
  for (const auto& request : row.requests) names.emplace(ledger::schemeName(request.scheme));
  return join({names.begin(), names.end()}, "+");
}

Record<PodRow> podRecord() {
  struct PodGpu {
    const PodRow::Hold& hold;
    HeldPart part;
  };
  const auto gpu =
      Record<PodGpu>("PodGpu", "One container's part of a card. The card's fields are null if it is not known.")
          .field("uuid", [](const PodGpu& it) { return known(it.hold.card != nullptr ? it.hold.card->card.uuid : ""); })
          .field("pci_address",
                 [](const PodGpu& it) { return known(it.hold.card != nullptr ? it.hold.card->card.pciAddress : ""); })
          .field("model", [](const PodGpu& it) { return known(it.hold.model); })
          .include(heldPartRecord(), &PodGpu::part);
  const auto gpus = [](const PodRow& row, Each<PodGpu> each) {
    for (const PodRow::Hold& hold : row.holds) {
      for (const auto& holder : hold.holding->holders) each({hold, {*hold.holding, holder}});
    }
  };
  const auto held = [](auto part) {
    return [part](const PodRow& it) {
      const auto charge = it.held();
      return charge ? std::optional(*charge.*part) : std::nullopt;
    };
  };
  struct Wanted {
    const PodRow* row;
  };
  const auto wanted =
      Record<Wanted>()
          .field(
              "count", [](const Wanted& it) { return it.row->wanted.slots; }, "How many cards, whole or in part.")
          .field("memory_bytes", [](const Wanted& it) { return it.row->wanted.memoryBytes; })
          .field("summary", [](const Wanted& it) { return requestsText(it.row->requests); });
  return Record<PodRow>("Pod", "A pod that holds or awaits GPUs.")
      .field("namespace", [](const PodRow& it) { return it.pod->namespaceName; })
      .field("pod", [](const PodRow& it) { return it.pod->name; })
      .field(
          "workload", [](const PodRow& it) { return known(it.pod->devices->workload); },
          "The Deployment, Job or other object that owns it.")
      .field("node", [](const PodRow& it) { return known(it.pod->nodeName); })
      .field("phase", [](const PodRow& it) { return known(phaseOf(*it.pod)); })
      .field("created", [](const PodRow& it) { return it.pod->devices->created; })
      .field(
          "message", [](const PodRow& it) { return known(it.message); }, "What the scheduler or the kubelet says.")
      .field("share", held(&ledger::Charge::share),
             "The most that it holds at one time, in cards. This and the next two are null if its node cannot be read.")
      .field("memory_bytes", held(&ledger::Charge::memoryBytes))
      .field("cores_percent", held(&ledger::Charge::cores))
      .list("gpus", gpus, gpu)
      .list("wants", &PodRow::requests, requestRecord(),
            "What it requests, while it waits or if its node cannot be read.")
      .object(
          "wanted", [](const PodRow& it) { return it.requests.empty() ? std::nullopt : std::optional(Wanted{&it}); },
          wanted, "The most of that which it needs at one time.");
}

PodRow waitingRow(const ledger::Pending& pending, const Selection& selection) {
  return {pending.pod.get(), {}, pending.requests, pending.wanted(), selection.quoted(pending.pod->devices->holdUp)};
}

PodRows podRows(const ViewContext& context) {
  const Selection& selection = context.selection;
  PodRows list{context.ledger(), context.hardware(), context.now};
  if (context.fleet->onlyNamespace.empty()) {
    for (const auto& node : list.nodes) addHolders(*node, selection, list.rows);
  } else {
    addBoundByRequests(context, *list.ledger, list.rows);
  }
  for (const auto& pending : list.ledger->pending) {
    if (!selection.namesOnlyHardware() && selection.takesPod(*pending.pod))
      list.rows.push_back(waitingRow(pending, selection));
  }
  std::ranges::sort(list.rows, {}, [](const PodRow& row) { return std::tie(row.pod->namespaceName, row.pod->name); });
  return list;
}

std::vector<Column> podAgeColumns() { return {{"AGE", kAlways, "SECONDS"}, {"CREATED", kInCsv}, {"NAME", kAsName}}; }

Table::Row podAgeCells(const Pod& pod, WallTime now) {
  const auto& created = pod.devices->created;
  const std::string name = objectKey(pod.namespaceName, pod.name);
  if (!created) return {Cell::of({}, ""), "", name};
  const auto age = std::max(std::chrono::floor<std::chrono::seconds>(now - *created), 1s);
  return {Cell::of(age.count(), formatDuration(age)), secondText(*created), name};
}

void nameAsKubectlDoes(Table& table) {
  for (Table::Row& row : table.rows) row.back().text = "pod/" + std::string(cut(row.back().text, "/").second);
}

Table podTable(const std::vector<PodRow>& rows, WallTime now, Format format) {
  Table table{{"NAMESPACE",
               "POD",
               "WORKLOAD",
               "NODE",
               "STATUS",
               "SCHEME",
               "GPUS",
               {"MEMORY", kAlways, "BYTES"},
               {"COMPUTE", kAlways, "PERCENT"},
               "CARDS",
               {"MODEL", kAsDetail},
               {"GPUS WANTED", kAsDetail}}};
  std::ranges::copy(podAgeColumns(), std::back_inserter(table.header));
  for (const PodRow& row : rows) {
    const ledger::Charge total = row.held().value_or(ledger::Charge());
    const std::string phase = phaseOf(*row.pod);
    Table::Row& cells = table.rows.emplace_back(
        Table::Row{row.pod->namespaceName,
                   row.pod->name,
                   row.pod->devices->workload,
                   row.pod->nodeName,
                   {phase, phase == "Running" ? Tone::Plain : Tone::Doubtful},
                   schemesText(row),
                   !row.held()         ? shareCell({})
                   : row.holds.empty() ? Cell::of(0, "")
                                       : shareCell(total.share),
                   total.memoryBytes > 0 ? Cell::bytes(total.memoryBytes) : Cell::bytes({}),
                   total.cores > 0 ? Cell::of(total.cores, fmt::format("{:.0f}%", total.cores)) : Cell::of({}, ""),
                   heldCardsCell(row, format),
                   modelsCell(row),
                   Cell::count(row.wanted.slots)});
    std::ranges::move(podAgeCells(*row.pod, now), std::back_inserter(cells));
  }
  return table;
}

}  // namespace gpumuster::api
