#include "views/why_pod.h"

#include <algorithm>

#include "base/text.h"
#include "fit/pending_pod.h"
#include "views/findings.h"
#include "views/fit.h"
#include "views/holding_json.h"
#include "views/pods.h"
#include "views/view.h"

namespace gpumuster::views {
namespace {

Shared<Pod> findPod(const Fleet& fleet, std::string_view namespaceName, std::string_view name) {
  const auto isIt = [&](const Shared<Pod>& pod) { return pod->name == name && pod->namespaceName == namespaceName; };
  if (const auto waiting = std::ranges::find_if(fleet.waiting, isIt); waiting != fleet.waiting.end()) return *waiting;
  for (const auto& state : fleet.nodes) {
    if (const auto bound = std::ranges::find_if(state->pods, isIt); bound != state->pods.end()) return *bound;
  }
  return nullptr;
}

fit::WaitingCause explainBound(const PodRow& row, const Findings& findings, bool asks) {
  const Pod& pod = *row.pod;
  if (!findings.empty()) return {"bad-assignment", findings.front()->summary, findings.front()->action};
  if (row.holds.empty() && asks)
    return {
        "released",
        fmt::format(
            "it is bound to {}; its init containers have given their shares back, or it reserves a card for other pods",
            pod.nodeName)};
  if (row.holds.empty())
    return {"no-gpu-asked", fmt::format("it is bound to {}, and asks for no GPU", pod.nodeName),
            "give a container a limit such as nvidia.com/gpu: 1"};
  if (pod.devices->phase != "Pending") return {"has-gpus", "it has its GPUs on " + pod.nodeName};
  return {"starting", fmt::format("it has its GPUs on {}, and waits for the kubelet to start it", pod.nodeName),
          "see the events in 'kubectl describe pod'"};
}

std::string causeText(const PodRow& row, const fit::WaitingCause& cause, Format format) {
  const Pod& pod = *row.pod;
  const std::string name = objectKey(pod.namespaceName, pod.name);
  std::string text = sentence(!pod.nodeName.empty() ? fmt::format("{} is bound.", name)
                              : row.asks.empty()    ? fmt::format("{} is Pending.", name)
                                                 : fmt::format("{} is Pending. It wants {}.", name, asksText(row.asks)),
                              format);
  if (!row.holds.empty()) text += '\n' + renderTable(podTable({row}, format), format);
  text += heading("Why", format) + listItem(cause.summary, format);
  for (const auto& reason : cause.answer ? cause.answer->reasons : std::vector<fit::Reason>()) {
    if (reason.summary != cause.summary) text += listItem(reason.summary, format);
    for (const auto& near : reason.nearest) text += listItem(near.node + ": " + join(near.lacks, "; "), format, 1);
  }
  if (!cause.action.empty()) text += heading("Next", format) + listItem(cause.action, format);
  if (!pod.devices->holdUp.empty())
    text += heading(pod.nodeName.empty() ? "The scheduler says" : "The kubelet says", format) +
            listItem(pod.devices->holdUp, format);
  return cause.answer ? text + uncheckedText(*cause.answer, format) : text;
}

}  // namespace

Result<std::string> renderWhyPod(std::string_view name, const Picture& picture,
                                 FunctionRef<Shared<fit::Supply>()> supply, Format format) {
  const auto [namespaceName, podName] = cut(name, "/");
  const Shared<Pod> found = findPod(*picture.fleet, namespaceName, podName);
  if (!found) {
    return Error{ErrorKind::NotFound, fmt::format("{} is neither running nor waiting for a GPU in {}; it may have "
                                                  "finished, or ask for none; see 'gpumuster pods'",
                                                  printable(name, 400), picture.source)};
  }
  Pod pod = *found;
  if (!pod.devices) pod.devices = std::make_shared<const PodDevices>();
  const auto ledger = picture.ledger();
  const Query query{pod.nodeName, pod.namespaceName};
  const auto rows = podRows(*ledger, query);
  const auto listed = std::ranges::find(rows, found.get(), &PodRow::pod);
  const PodRow row = listed != rows.end() ? *listed : PodRow{&pod};
  Findings findings = findingsIn(*ledger, query);
  std::erase_if(findings, [&](const Finding* one) { return one->pod != pod.name; });
  const fit::WaitingCause cause = pod.nodeName.empty()
                                      ? fit::explainWaiting(found, *picture.fleet, *supply())
                                      : explainBound(row, findings, !ledger::asksOf(pod, *ledger->config).empty());

  if (format == Format::Csv)
    return Table{{"NAMESPACE", "POD", "CODE", "WHY", "NEXT"},
                 {{pod.namespaceName, pod.name, cause.code, cause.summary, cause.action}}}
        .csv();
  if (!isDocument(format)) return causeText(row, cause, format) + sourceFooter(picture.source, format);
  Json document = row.json();
  document.update({{"code", cause.code},
                   {"summary", cause.summary},
                   {"action", orNull(cause.action)},
                   {"fit", cause.answer ? answerJson(*cause.answer) : Json()},
                   {"findings", findingsJson(findings)},
                   {"source", picture.source}});
  return renderDocument(document, format);
}

}  // namespace gpumuster::views
