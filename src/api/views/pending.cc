#include "api/records/holding.h"
#include "api/records/pod.h"
#include "api/view.h"
#include "base/text.h"

namespace gpumuster::api {
namespace {

struct PendingList {
  std::string source;
  WallTime now;
  /// The rows point into it.
  Shared<ledger::Ledger> ledger;
  std::vector<PodRow> rows;
  ledger::Charge total;
};

PendingList listPending(const ViewContext& context) {
  PendingList list{context.source, context.now, context.ledger()};
  for (const auto& pending : list.ledger->pending) {
    if (!context.query.takesNamespace(pending.pod->namespaceName)) continue;
    list.total += pending.wanted();
    list.rows.push_back({pending.pod.get(), {}, pending.requests});
  }
  return list;
}

Record<PendingList> pendingRecord() {
  const auto total = Record<PendingList>()
                         .field("pods", [](const PendingList& it) { return it.rows.size(); })
                         .field(
                             "count", [](const PendingList& it) { return it.total.slots; },
                             "How many cards they want, whole or in part.")
                         .field("memory_bytes", [](const PendingList& it) { return it.total.memoryBytes; });
  return sourcedRecord<PendingList>("Pending").group("total", total).list("pods", &PendingList::rows, podRecord());
}

std::string ageOf(const Pod& pod, WallTime now) {
  return pod.devices->created ? formatDuration(std::max<Duration>(
                                    std::chrono::floor<std::chrono::seconds>(now - *pod.devices->created), 1s))
                              : "";
}

std::string pendingText(const PendingList& list, Format format) {
  constexpr std::size_t kMaxMessageBytes = 100;
  Table table{{"NAMESPACE", "POD", "WORKLOAD", "AGE", "SCHEME", "WANTS", "SCHEDULER SAYS"}, {}};
  for (const PodRow& row : list.rows) {
    const Pod& pod = *row.pod;
    table.rows.push_back(
        {pod.namespaceName, pod.name, pod.devices->workload, ageOf(pod, list.now), schemesText(row),
         requestsText(row.requests),
         printable(pod.devices->holdUp, format == Format::Table ? kMaxMessageBytes : std::string::npos)});
  }
  if (format == Format::Csv) return table.csv();
  if (table.rows.empty()) return "No pod is waiting for a GPU.\n" + sourceFooter(list.source, format);
  const std::string summary =
      fmt::format("Waiting: {}, for {} whole or in part. 'gpumuster why NAMESPACE/POD' explains one.",
                  counted(std::ssize(table.rows), "pod"), counted(list.total.slots, "GPU"));
  return renderTable(table, format) + '\n' + sentence(summary, format) + sourceFooter(list.source, format);
}

}  // namespace

View pendingView() {
  return defineView(
      {.name = "pending",
       .summary = "List the pods that wait for GPUs",
       .description = "The pods that wait for GPUs, what they request, and what the scheduler says about each.",
       .example = "gpumuster pending --from examples/shared-gpus.yaml",
       .tool = "list_pending_gpu_pods",
       .operationId = "listPending",
       .parameters = {namespaceParameter()}},
      listPending, pendingRecord(), pendingText);
}

}  // namespace gpumuster::api
