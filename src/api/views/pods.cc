#include "api/records/findings.h"
#include "api/records/pod.h"
#include "api/select.h"
#include "api/selected_findings.h"

namespace gpumuster::api {
namespace {

struct PodList : PodRows {
  Source source;
  bool isOfOneNamespace = false;
  Findings findings;
  /// Null if some pod's part is not known.
  std::optional<ledger::Charge> held = ledger::Charge();
  std::int64_t waiting = 0;
  std::int64_t wanted = 0;
};

PodList listPods(const ViewContext& context) {
  PodList list{podRows(context), context.source, !context.selection.namespaceName.empty()};
  if (context.fleet->onlyNamespace.empty()) list.findings = ledgerFindingsOf(context);
  if (!context.selection.podLabels.requirements.empty()) {
    const auto nameOf = [](const PodRow& row) { return std::tie(row.pod->namespaceName.str(), row.pod->name); };
    std::erase_if(list.findings, [&](const Finding& one) {
      return !std::ranges::binary_search(list.rows, std::tie(one.namespaceName, one.pod), {}, nameOf);
    });
  }
  for (const PodRow& row : list.rows) {
    const auto held = row.held();
    held&& list.held ? void(*list.held += *held) : list.held.reset();
    list.waiting += row.pod->nodeName.empty() ? 1 : 0;
    list.wanted += row.pod->nodeName.empty() ? row.wanted.slots : 0;
  }
  return list;
}

std::optional<double> heldCards(const PodList& list) {
  return list.held ? std::optional(list.held->share) : std::nullopt;
}

Record<PodList> podsRecord() {
  const auto total =
      Record<PodList>()
          .field("pods", [](const PodList& it) { return it.rows.size(); })
          .field("held", heldCards, "It is in cards.")
          .field("memory_bytes",
                 [](const PodList& it) { return it.held ? std::optional(it.held->memoryBytes) : std::nullopt; })
          .field("pending_pods", &PodList::waiting)
          .field("pending_gpus", &PodList::wanted, "How many cards those want, whole or in part.");
  return sourcedRecord<PodList>("Pods")
      .group("total", total)
      .list("pods", &PodList::rows, podRecord())
      .list("findings", &PodList::findings, findingRecord());
}

Printout podsText(const PodList& list, Format format) {
  Table table = podTable(list.rows, list.now, format);
  if (list.isOfOneNamespace) nameAsKubectlDoes(table);
  return {.table = std::move(table),
          .ifEmpty = "No pod holds or awaits a GPU there.\n",
          .totals = {{"pod", list.rows.size(), true},
                     {"GPU held", heldCards(list), true},
                     {"pod waiting", list.waiting, true},
                     {"GPU wanted", list.wanted, true}},
          .after = findingsText(list.findings, format)};
}

}  // namespace

View podsView() {
  return defineView({.name = "pods",
                     .summary = "List the pods that hold or await GPUs",
                     .description = "The pods that hold or await GPUs, with their cards and shares.",
                     .example = "gpumuster pods --from examples/shared-gpus.yaml",
                     .tool = "list_gpu_holders",
                     .operationId = "listPods",
                     .parameters = selectionParameters(Subject::Pods) + sortParameter(),
                     .subject = Subject::Pods,
                     .rows = "pods",
                     .permission = Permission::BeTenant,
                     .hasNames = true,
                     .needsNoNodes = true},
                    listPods, podsRecord(), podsText);
}

}  // namespace gpumuster::api
