#include "api/records/findings.h"
#include "api/records/pod.h"
#include "api/view.h"
#include "base/text.h"

namespace gpumuster::api {
namespace {

struct PodList {
  std::string source;
  /// The rows point into it.
  Shared<ledger::Ledger> ledger;
  std::vector<PodRow> rows;
  Findings findings;
};

PodList listPods(const ViewContext& context) {
  const auto ledger = context.ledger();
  return {context.source, ledger, podRows(*ledger, context.query), findingsIn(*ledger, context.query)};
}

Record<PodList> podsRecord() {
  return sourcedRecord<PodList>("Pods")
      .list("pods", &PodList::rows, podRecord())
      .list("findings", &PodList::findings, findingRecord());
}

std::string podsText(const PodList& list, Format format) {
  const std::string table = renderTable(podTable(list.rows, format), format);
  return format == Format::Csv ? table
                               : table + findingsText(list.findings, format) + sourceFooter(list.source, format);
}

}  // namespace

View podsView() {
  return defineView({.name = "pods",
                     .summary = "List the pods that hold or await GPUs",
                     .description = "The pods that hold or await GPUs, with their cards and shares.",
                     .example = "gpumuster pods --from examples/shared-gpus.yaml",
                     .tool = "list_gpu_holders",
                     .operationId = "listPods",
                     .parameters = {nodeParameter(), namespaceParameter()}},
                    listPods, podsRecord(), podsText);
}

}  // namespace gpumuster::api
