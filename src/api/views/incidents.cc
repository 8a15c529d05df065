#include <algorithm>
#include <functional>

#include "api/incident_doubts.h"
#include "api/select.h"
#include "base/text.h"
#include "health/cluster/node_health.h"
#include "usage/period.h"

namespace gpumuster::api {
namespace {

using health::Verdict;

struct IncidentList : IncidentLog {
  /// To the question about a pod; empty for any other.
  std::string answer;
  Verdict verdict = Verdict::Ok;
};

bool namesPod(const IncidentRow& row, const std::string& pod) {
  return isAmong(row.pods, pod) || isAmong(row.possiblePods, pod);
}

// The kernel's lines name processes.
void hideOtherTenants(std::vector<IncidentRow>& rows, const Selection& selection) {
  for (IncidentRow& row : rows) {
    for (auto* pods : {&row.pods, &row.possiblePods})
      std::erase_if(*pods, [&](const std::string& pod) { return !selection.shows(cut(pod, "/").first); });
    row.evidence.clear();
    row.summary = selection.quoted(row.summary);
    for (RepairStep& step : row.steps) step = {step.kind, step.at, "", std::string(cut(step.result, ":").first)};
  }
  std::erase_if(rows, [](const IncidentRow& row) { return row.pods.empty() && row.possiblePods.empty(); });
}

// On any node, if that is empty.
bool hasCard(const std::string& node, std::string_view typed, const ViewContext& context) {
  const auto isIt = [&](const health::CardHealth& card) { return goesBy(card.id, card.identity, typed); };
  return std::ranges::any_of(context.ledger()->nodes, [&](const auto& one) {
    return (node.empty() || one->node().name == node) &&
           std::ranges::any_of(health::assess(*one, context.now).cards, isIt);
  });
}

bool isNode(const std::string& name, const ViewContext& context, const IncidentLog& log) {
  return context.fleet->node(name) != nullptr || std::ranges::count(log.rows, name, &IncidentRow::node) > 0 ||
         std::ranges::count(log.exported, name, &std::pair<std::string, CardId>::first) > 0;
}

bool isCard(std::string_view name, const ViewContext& context, const IncidentLog& log) {
  return std::ranges::any_of(log.rows, [&](const IncidentRow& row) { return row.isOfCard(name); }) ||
         std::ranges::any_of(log.exported, [&](const auto& one) { return one.second.goesBy(name); }) ||
         hasCard("", name, context);
}

// False if nothing has that name. A card is followed to its other nodes by its UUID.
bool narrowToHardware(std::string_view name, const ViewContext& context, IncidentList& list) {
  const auto [first, rest] = cut(name, "/");
  const std::string node(first == "node" ? rest : first);
  const std::string_view card = first == "node" ? "" : rest;
  const bool isOfNode = isNode(node, context, list);
  if (!isOfNode && !isCard(name, context, list)) return false;
  std::erase_if(list.rows, [&](const IncidentRow& row) {
    return isOfNode ? row.node != node || !(card.empty() || row.isOfCard(card)) : !row.isOfCard(name);
  });
  return !isOfNode || card.empty() || !list.rows.empty() || hasCard(node, card, context);
}

const Pod* podNamed(const std::string& key, const Fleet& fleet) {
  const auto find = [&](const std::vector<Shared<Pod>>& pods) -> const Pod* {
    const auto [namespaceName, name] = cut(key, "/");
    for (const auto& pod : pods) {
      if (pod->name == name && pod->namespaceName == namespaceName) return pod.get();
    }
    return nullptr;
  };
  const Pod* found = find(fleet.failed);
  for (auto state = fleet.nodes.begin(); found == nullptr && state != fleet.nodes.end(); ++state)
    found = find((*state)->pods);
  return found;
}

// These controllers give each pod a name of its own.
bool isMadeAnewUnderItsName(const Pod& pod) {
  const std::string_view kind = pod.devices ? cut(pod.devices->workload, "/").first : "";
  return !kind.empty() && !isAmong(std::array{"Deployment", "ReplicaSet", "DaemonSet", "Job", "CronJob"}, kind);
}

// For a pod that no incident names. The others' incidents are weighed as doubts, and then left out.
void answerWithoutIncident(const std::string& pod, const Pod* present, const ViewContext& context, IncidentList& list) {
  const std::string earlier = doubtAbout(nullptr, context, list);
  const std::string own = present != nullptr ? doubtAbout(present, context, list) : earlier;
  list.rows.clear();
  const WallTime created(present != nullptr ? present->createdAt * 1s : 0s);
  const bool mayHaveNamesake = present != nullptr && created > list.completeSince && !earlier.empty();
  if (!own.empty()) {
    list.answer = fmt::format("Not known: no incident names {}, but {}.", pod, own);
  } else if (mayHaveNamesake && (isMadeAnewUnderItsName(*present) || !labelValue(context.arguments, "since").empty())) {
    list.answer =
        fmt::format("Not known: no fault has hit the {} that began at {}. For an earlier pod of that name, {}.", pod,
                    secondText(created), earlier);
  } else {
    list.answer = fmt::format("No fault is recorded of a card that {} held, since {}.{}", pod,
                              secondText(mayHaveNamesake ? created : list.completeSince.value_or(context.now)),
                              present == nullptr ? " No node has a pod of that name, so check its spelling." : "");
    return;
  }
  list.verdict = Verdict::Unknown;
}

void answerForPod(const std::string& pod, const ViewContext& context, IncidentList& list) {
  const Pod* present = podNamed(pod, *context.fleet);
  const auto namesIt = [&](const IncidentRow& row) { return namesPod(row, pod); };
  if (std::ranges::none_of(list.rows, namesIt)) return answerWithoutIncident(pod, present, context, list);
  std::erase_if(list.rows, std::not_fn(namesIt));
  const auto weight = [&](const IncidentRow& row) { return std::pair(isAmong(row.pods, pod), row.severity); };
  const IncidentRow& worst = *std::ranges::max_element(list.rows, {}, weight);
  const bool isCertain = isAmong(worst.pods, pod);
  list.verdict = isCertain ? Verdict::Failed : Verdict::Unknown;
  const bool isNamesake =
      present != nullptr && WallTime(present->createdAt * 1s) >
                                (present->nodeName == worst.node ? worst.ended.value_or(WallTime::max()) : worst.began);
  list.answer =
      fmt::format("{}: {}{} {} {} on {} during a fault that began {}: {}.", isCertain ? "Yes" : "Perhaps",
                  isNamesake ? "an earlier pod called " : "", pod, isCertain ? "held" : "may have held",
                  worst.card().empty() ? "a card" : worst.card().name(), worst.node, worst.when(), worst.summary);
}

void remarkOnCoverage(const ViewContext& context, std::optional<WallTime> since, IncidentList& list) {
  if (!list.completeSince || list.hasGaps) list.verdict = Verdict::Unknown;
  if (since && list.completeSince > *since + usage::kHour)
    list.source.remarks.push_back(fmt::format("Incidents before {} may be missing.", secondText(*list.completeSince)));
  const std::string asked = nodeNameIn(labelValue(context.arguments, "name"));
  const bool isOfOneNode = context.fleet->node(asked) != nullptr;
  std::vector<std::string> unwatched;
  for (const auto ledger = context.ledger(); const auto& node : ledger->nodes) {
    if ((!isOfOneNode || node->node().name == asked) && !isWatched(*node, list)) unwatched.push_back(node->node().name);
  }
  if (!unwatched.empty())
    list.source.remarks.push_back(fmt::format("Nothing watches the cards of {}.", nameSome(unwatched)));
}

// As "namespace/name"; empty if the name is of hardware. A pod of that name comes first.
Result<std::string> podMeantBy(const std::string& name, const std::string& inNamespace, const ViewContext& context,
                               const IncidentList& list) {
  const auto [first, rest] = cut(name, "/");
  if (name.empty() || (rest.empty() && inNamespace.empty())) return std::string();
  const std::string pod =
      inNamespace.empty() || first == inNamespace ? name : objectKey(inNamespace, first == "pod" ? rest : name);
  const auto namesIt = [&](const IncidentRow& row) { return namesPod(row, pod); };
  const bool isShown = context.selection.shows(cut(pod, "/").first);
  if (isShown && (podNamed(pod, *context.fleet) != nullptr || std::ranges::any_of(list.rows, namesIt))) return pod;
  if (inNamespace.empty() && (first == "pod" || first == "pods"))
    return invalid("give NAMESPACE/POD, or the pod's namespace with -n");
  const bool isOfHardware = first == "node" || contains(name, ":") || contains(name, "GPU-") ||
                            isNode(std::string(first), context, list) || isCard(first, context, list);
  return isOfHardware ? std::string() : pod;
}

Result<IncidentList> listIncidents(const Request& request) {
  const ViewContext context = TRY(request.context());
  std::optional<WallTime> since;
  if (!request["since"].empty()) since = TRY(usage::parsePeriod(request["since"], "", context.now)).since;
  IncidentList list{TRY(readIncidents(context, since, request.stop))};
  remarkOnCoverage(context, since, list);
  if (list.completeSince) list.completeSince = std::max(list.completeSince, since);

  const std::string name = request["name"];
  const std::string inNamespace = request["namespace"];
  if (const std::string pod = TRY(podMeantBy(name, inNamespace, context, list)); !pod.empty()) {
    if (!isDnsSubdomain(cut(pod, "/").first) || !isDnsSubdomain(cut(pod, "/").second))
      return invalid("'{}' is not NAMESPACE/POD", printable(pod, 300));
    if (!context.selection.shows(cut(pod, "/").first))
      return Error{ErrorKind::NotFound,
                   "you may not list the pods of that namespace; if it has none now, name it with -n"};
    answerForPod(pod, context, list);
  } else if (!name.empty() && !narrowToHardware(name, context, list)) {
    return Error{ErrorKind::NotFound, fmt::format("there is no node or card {} in {}; for a pod, give NAMESPACE/POD",
                                                  printable(name, 300), context.source.description)};
  }
  if (context.selection.tenancy) hideOtherTenants(list.rows, context.selection);
  const auto isOfNamespace = [&](const std::string& pod) { return cut(pod, "/").first == inNamespace; };
  std::erase_if(list.rows, [&](const IncidentRow& row) {
    return !inNamespace.empty() && std::ranges::none_of(row.pods, isOfNamespace) &&
           std::ranges::none_of(row.possiblePods, isOfNamespace);
  });
  return list;
}

Record<IncidentList> incidentsRecord() {
  return sourcedRecord<IncidentList>("Incidents")
      .field(
          "answer", [](const IncidentList& it) { return known(it.answer); },
          "For a pod: whether a card's fault hit it.")
      .field("complete_since", &IncidentList::completeSince, "It is null if only the failures that stand are known.")
      .list("incidents", &IncidentList::rows, incidentRecord(), "Newest first.");
}

Printout incidentsText(const IncidentList& list, Format format) {
  Table table{{"BEGAN",
               "NODE",
               "GPU",
               {"UUID", kAsDetail},
               {"SERIAL", kAsDetail},
               "CODE",
               "XID",
               {"REMEDY", kAsDetail},
               "ENDED",
               {"ENDED AT", kAsDetail},
               "PODS",
               "STEPS",
               {"SUMMARY", kAsDetail}}};
  for (const IncidentRow& row : list.rows) {
    std::vector<std::string> pods = row.pods;
    for (const std::string& pod : row.possiblePods) pods.push_back(pod + '?');
    const bool isFailure = row.severity == Severity::Failed;
    const bool hasEnd = row.ended && isFailure && row.endedBy != kEndUnknown;
    table.rows.push_back({row.seen                ? secondText(row.began)
                          : format == Format::Csv ? ""
                                                  : row.when(),
                          row.node,
                          row.uuid.empty() ? row.pciAddress : shortUuid(row.uuid),
                          row.uuid,
                          row.identity.serial,
                          {row.code, isFailure ? Tone::Bad : Tone::Doubtful},
                          row.xid ? Cell::count(*row.xid) : Cell(),
                          row.remedy ? std::string(remedyName(*row.remedy)) : "",
                          !row.ended ? Cell("stands", Tone::Bad) : Cell(hasEnd ? "by " + row.endedBy : ""),
                          hasEnd ? secondText(*row.ended) : "",
                          format == Format::Csv ? join(pods, " ") : nameSome(pods, 2),
                          stepsText(row.steps),
                          row.summary});
  }
  const std::string none = list.completeSince ? fmt::format("No incident since {}.\n", secondText(*list.completeSince))
                                              : "No failure is known to stand.\n";
  return {.before = list.answer.empty() ? "" : sentence(list.answer, format),
          .table = std::move(table),
          .ifEmpty = list.answer.empty() ? none : ""};
}

}  // namespace

View incidentsView() {
  return defineView(
      {.name = "incidents",
       .summary = "List the cards' past and present faults, who held them, and what was done",
       .description = "Each fault that a card has had: when, who held the card then, what was done and how it ended. "
                      "For NAMESPACE/POD it says whether the hardware hit that pod, even if the pod has gone.",
       .example = "gpumuster incidents ml/trainer-0",
       .exitStatuses = "1 a fault hit the pod, 3 incidents may be missing, else 0",
       .tool = "list_gpu_incidents",
       .operationId = "listIncidents",
       .parameters =
           {{.name = "name",
             .description = "A node, a card's UUID, PCI address or serial number, or NAMESPACE/POD",
             .isPositional = true},
            {.name = "since", .description = "Only from then on: 30d, a date or an RFC 3339 time", .valueName = "TIME"},
            {.name = "namespace", .description = "Only those that hit this namespace's pods", .shortFlag = "-n"},
            sortParameter()},
       .rows = "incidents",
       .permission = Permission::BeTenant,
       .isOfHealth = true,
       .needsRepairs = true,
       .isSearch = true},
      listIncidents, incidentsRecord(), incidentsText);
}

}  // namespace gpumuster::api
