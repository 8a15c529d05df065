#include <algorithm>

#include "api/records/findings.h"
#include "api/records/fit.h"
#include "api/records/holding.h"
#include "api/records/job.h"
#include "api/records/plan.h"
#include "api/records/pod.h"
#include "api/selected_findings.h"
#include "api/view.h"
#include "audit/audit.h"
#include "base/text.h"
#include "fit/pending_pod.h"
#include "plan/room.h"

namespace gpumuster::api {
namespace {

struct WhyPod {
  Source source;
  /// The rest points into these three.
  PodRows others;
  Shared<Pod> pod;
  Shared<Fleet> fleet;
  PodRow row;
  Findings findings;
  jobs::Cause cause;
  std::optional<JobRow> job;
  /// The job was named, and the pod only stands for it.
  bool isOfJob = false;
  std::vector<plan::Move> moves;
};

fit::WaitingCause explainBound(const PodRow& row, const Findings& findings, bool requests, const Fleet& fleet) {
  const Pod& pod = *row.pod;
  for (const std::string& name : pod.devices->claims) {
    const ResourceClaim* claim = fleet.claim(pod.namespaceName, name);
    if (claim == nullptr)
      return {"claim-missing",
              fmt::format("it is bound to {}, and its ResourceClaim {} is not in the sources", pod.nodeName, name),
              ledger::knowsClaims(fleet) ? "create the claim, and then the pod anew"
                                         : "save resourceclaims and resourceslices with the rest"};
    if (!claim->allocated)
      return {"claim-unallocated",
              fmt::format("it was put on {} without the scheduler, which alone allocates its ResourceClaim {}",
                          pod.nodeName, name),
              "create it anew with a nodeSelector on kubernetes.io/hostname in place of nodeName"};
  }
  if (!findings.empty()) return {"bad-assignment", findings.front().summary, findings.front().action};
  if (row.holds.empty() && requests)
    return {
        "released",
        fmt::format(
            "it is bound to {}; its init containers have given their shares back, or it reserves a card for other pods",
            pod.nodeName)};
  if (row.holds.empty())
    return {"no-gpu-asked", fmt::format("it is bound to {}, and asks for no GPU", pod.nodeName),
            "give a container a limit such as nvidia.com/gpu: 1"};
  if (pod.devices->phase != "Pending") return {"has-gpus", "it has its GPUs on " + pod.nodeName.str()};
  return {"starting", fmt::format("it has its GPUs on {}, and waits for the kubelet to start it", pod.nodeName),
          "see the events in 'kubectl describe pod'"};
}

fit::WaitingCause explainFailed(const Pod& pod, const Findings& ofNode) {
  const PodDevices& devices = *pod.devices;
  const std::string anew = devices.workload.empty()
                               ? "create the pod anew"
                               : fmt::format("{} decides whether to make another", devices.workload);
  if (!devices.rejected) {
    return {
        "failed",
        fmt::format("it has failed, and holds no GPU{}{}", devices.holdUp.empty() ? "" : ": ", devices.holdUp),
        fmt::format("see 'kubectl -n {} logs {}' and 'kubectl describe pod'; {}", pod.namespaceName, pod.name, anew)};
  }
  // In the words of NVIDIA's plugin and of GKE's.
  const bool wantedSeveralShares =
      contains(devices.holdUp, "maximum request size") || contains(devices.holdUp, "invalid request for sharing");
  const std::string step =
      wantedSeveralShares ? "ask for one share in each container"
      : !ofNode.empty()   ? ofNode.front().action
      : devices.rejectedForDevices
          ? fmt::format("see 'gpumuster health --node {}' and the device plugin's log", pod.nodeName)
          : fmt::format("see 'kubectl describe node {}'", pod.nodeName);
  return {"rejected-by-kubelet", fmt::format("the kubelet of {} rejected it: {}", pod.nodeName, devices.holdUp),
          fmt::format("{}; it is not tried again, so {}", step, anew)};
}

// For one who may read the pod's namespace and nothing else.
fit::WaitingCause explainInNamespace(const PodRow& row, const Fleet& fleet) {
  const Pod& pod = *row.pod;
  if (pod.finished) return explainFailed(pod, {});
  if (pod.nodeName.empty())
    return fit::explainWithoutNodes(pod, fleet).value_or(fit::WaitingCause{"no-gpu-asked", "it asks for no GPU"});
  if (row.requests.empty()) return explainBound(row, {}, false, fleet);
  if (pod.devices->phase != "Pending")
    return {"has-gpus", fmt::format("it runs on {}, with the GPUs that it asked for", pod.nodeName)};
  return {"starting", fmt::format("it is bound to {}, and waits for the kubelet to start it", pod.nodeName),
          "see the events in 'kubectl describe pod'"};
}

// What the audit finds on those nodes that keeps cards from pods, the most telling first.
Findings hindrancesOn(const std::vector<std::string>& nodes, const ViewContext& context) {
  constexpr std::array<std::string_view, 4> kCodes{"mig-invalid", "cards-not-offered", "cards-withdrawn",
                                                   "count-mismatch"};
  if (nodes.empty()) return {};
  const auto ledger = context.ledger();
  Findings findings =
      audit::runChecks({*context.fleet, *ledger, context.settings->catalog, context.now}, false).findings;
  const auto rankOf = [&](const Finding& one) { return std::ranges::find(kCodes, one.code) - kCodes.begin(); };
  std::erase_if(findings, [&](const Finding& one) {
    return rankOf(one) == std::ssize(kCodes) || !std::ranges::binary_search(nodes, one.node);
  });
  std::ranges::stable_sort(findings, {}, rankOf);
  Names seen;
  std::erase_if(findings, [&](const Finding& one) { return !seen.insert(one.node).second; });
  constexpr std::size_t kMaxShown = 3;
  findings.resize(std::min(findings.size(), kMaxShown));
  for (Finding& finding : findings) finding = quoted(std::move(finding), context.selection);
  return findings;
}

// Such a node would take the pod if it were put right, so that comes before asking for less.
void addHindrance(const Finding& finding, fit::WaitingCause& cause) {
  cause.summary = fmt::format("{} could take it, but {}", finding.node, finding.summary);
  const bool hasChanges = cause.answer && !cause.answer->changes.empty();
  cause.action =
      fmt::format("for {}, {}{}", finding.node, finding.action, hasChanges ? "; or else " + cause.action : "");
}

// A larger fleet's plan would take longer than all the rest.
void addMoves(const std::string& name, const ViewContext& context, WhyPod& why) {
  constexpr std::size_t kMostNodes = 300;
  jobs::Cause& cause = why.cause;
  if (context.selection.tenancy || !cause.wanted || !cause.answer || cause.answer->fits != false ||
      cause.obstacle == "capacity" || !why.pod->devices->nominatedNode.empty())
    return;
  std::string step = fmt::format("see whether moving other pods makes room, with 'gpumuster plan room {}'", name);
  if (context.fleet->nodes.size() <= kMostNodes) {
    why.moves = plan::planRoom(*cause.wanted, {*context.fleet, *context.supply(), context.settings->catalog},
                               plan::kRoomBudget / 40)
                    .moves;
    std::vector<std::string> pods;
    for (const plan::Move& move : why.moves) pods.push_back(objectKey(move.pod->namespaceName, move.pod->name));
    if (pods.empty() && cause.obstacle != "fragmentation") return;
    if (!pods.empty())
      step =
          fmt::format("move {} {}, which makes room: see 'gpumuster plan room {}'",
                      pods.size() == 1 ? "the one pod" : fmt::format("the {} pods", pods.size()), nameSome(pods), name);
  }
  cause.action += "; or else " + step;
}

// The first of its pods that waits, else one that runs, else one that has only its name.
Shared<Pod> podFor(const jobs::Job& job) {
  if (!job.pending.empty()) return job.pending.front()->pod;
  if (!job.bound.empty() && !job.waits()) return std::make_shared<const Pod>(*job.bound.front());
  const PodDevices devices{.workload = fmt::format("{}/{}", job.kind, job.name)};
  return std::make_shared<const Pod>(Pod{.namespaceName = std::string(job.namespaceName),
                                         .name = std::string(job.name),
                                         .devices = std::make_shared<const PodDevices>(devices)});
}

// It narrows the context's selection to that pod.
WhyPod aboutPod(const Pod& found, ViewContext& context) {
  const auto pod = std::make_shared<Pod>(found);
  PodDevices devices = pod->devices ? *pod->devices : PodDevices();
  devices.holdUp = context.selection.quoted(devices.holdUp);
  pod->devices = std::make_shared<const PodDevices>(std::move(devices));
  context.selection.named = {{.pods = {objectKey(pod->namespaceName, pod->name)}}};
  if (!pod->nodeName.empty()) context.selection.named.push_back({.nodes = {pod->nodeName}});
  WhyPod why{context.source, podRows(context), pod, context.fleet};
  if (!why.others.rows.empty()) why.row = why.others.rows.front();
  why.row.pod = pod.get();
  why.row.message = pod->devices->holdUp;
  return why;
}

Result<WhyPod> explainPod(const Request& request) {
  ViewContext context = TRY(request.context());
  const auto ledger = context.ledger();
  const JobOrPod found = TRY(findJobOrPod(context, *ledger, request["namespace"], request["pod"]));
  WhyPod why = aboutPod(found.pod ? *found.pod : *podFor(*found.job), context);
  const Pod& pod = *why.pod;
  why.isOfJob = !found.pod;
  const auto supply = pod.nodeName.empty() ? context.supply() : nullptr;
  jobs::Explainer explainer(inquiryOf(context, *ledger, supply.get(), false));
  if (found.job) why.job = jobRow(*found.job, context, explainer);
  if (why.isOfJob || found.pending != nullptr) {
    why.cause = explainer.explain(*found.job, found.pending);
    setCode(*why.job, why.cause.code);
  } else if (!context.fleet->onlyNamespace.empty()) {
    why.cause = {explainInNamespace(why.row, *context.fleet)};
  } else if (pod.finished) {
    why.findings = pod.devices->rejectedForDevices ? hindrancesOn({pod.nodeName}, context) : ledgerFindingsOf(context);
    why.cause = {explainFailed(pod, why.findings)};
  } else if (pod.nodeName.empty()) {
    why.cause = {fit::explainWaiting(found.pod, *context.fleet, *supply, context.selection.tenancy)};
  } else {
    why.findings = ledgerFindingsOf(context);
    why.cause = {
        explainBound(why.row, why.findings, !ledger::requestsOf(pod, *ledger->config).empty(), *context.fleet)};
  }
  if (!why.cause.suspects.empty()) why.findings = hindrancesOn(why.cause.suspects, context);
  if (!why.cause.suspects.empty() && !why.findings.empty()) addHindrance(why.findings.front(), why.cause);
  addMoves(why.isOfJob ? found.job->text() : objectKey(pod.namespaceName, pod.name), context, why);
  return why;
}

Record<jobs::QuotaUser> holderRecord() {
  using jobs::QuotaUser;
  return Record<QuotaUser>()
      .field(
          "namespace", [](const QuotaUser& it) { return known(it.job.namespaceName); },
          "This and the next two are null for other tenants' jobs.")
      .field("kind", [](const QuotaUser& it) { return known(it.job.kind); })
      .field("name", [](const QuotaUser& it) { return known(it.job.name); })
      .field("amount", [](const QuotaUser& it) { return static_cast<double>(it.amount.milli()) / 1000; })
      .field("ends_by", &QuotaUser::endsBy, "When its deadline ends it.");
}

Record<WhyPod> whyPodRecord() {
  return sourcedRecord<WhyPod>("WhyPod")
      .include(podRecord(), &WhyPod::row)
      .field(
          "code", [](const WhyPod& it) { return it.cause.code; }, "The cause. It never changes.")
      .field("summary", [](const WhyPod& it) { return it.cause.summary; })
      .field("action", [](const WhyPod& it) { return known(it.cause.action); })
      .object(
          "fit", [](const WhyPod& it) { return it.cause.answer; }, fitAnswerRecord(),
          "It is null unless the pod waits.")
      .list("findings", &WhyPod::findings, findingRecord())
      .object(
          "job", &WhyPod::job, jobRecord(),
          "Where a job is named, the pod is one of its pods. If it has none, the pod has the job's name and no phase.")
      .field(
          "obstacle", [](const WhyPod& it) { return known(it.cause.obstacle); }, "What keeps a gang off the nodes.")
      .field(
          "quota_resource", [](const WhyPod& it) { return known(it.cause.resource); },
          "That of which it waits for quota.")
      .list(
          "holders", [](const WhyPod& it) -> const auto& { return it.cause.holders; }, holderRecord(),
          "The 100 jobs that hold the most of that quota.")
      .field(
          "starts_by", [](const WhyPod& it) { return it.cause.startsBy; },
          "When the holders' deadlines have given enough back, if that is known.")
      .field(
          "queue_message", [](const WhyPod& it) { return known(it.cause.queueSays); },
          "What Kueue, Volcano or KAI says.")
      .list("moves", &WhyPod::moves, moveRecord(), "Moves that would make room, if a short search found some.");
}

std::string jobHeadline(const JobRow& job) {
  if (job.state == "running") return fmt::format("{} is {}.", job.text(), job.boundPods > 0 ? "running" : "admitted");
  const bool isQueued = job.position > 0 || contains(job.code, "queue") || contains(job.code, "quota");
  const std::string queue = job.queue.empty() || !isQueued
                                ? ""
                                : fmt::format(" in the queue {}{}", job.queue,
                                              job.position > 0 ? fmt::format(", at place {}", job.position) : "");
  return fmt::format("{} {}{}.{}", job.text(), job.boundPods > 0 ? "runs in part, and waits" : "waits", queue,
                     job.waitingGpus > 0 ? fmt::format(" It wants {}{}.", counted(job.waitingGpus, "GPU"),
                                                       job.boundPods > 0 ? " more" : "")
                                         : "");
}

std::string causeText(const WhyPod& why, Format format) {
  const PodRow& row = why.row;
  const jobs::Cause& cause = why.cause;
  const Pod& pod = *row.pod;
  const std::string name = objectKey(pod.namespaceName, pod.name);
  std::string text =
      sentence(why.isOfJob             ? jobHeadline(*why.job)
               : pod.finished          ? fmt::format("{} has failed.", name)
               : !pod.nodeName.empty() ? fmt::format("{} is bound.", name)
               : row.requests.empty()  ? fmt::format("{} is Pending.", name)
                                       : fmt::format("{} is Pending. It wants {}.", name, requestsText(row.requests)),
               format);
  if (!row.holds.empty() && !why.isOfJob) text += '\n' + renderTable(podTable({row}, why.others.now, format), format);
  text += heading("Why", format) + listItem(cause.summary, format);
  for (const auto& reason : cause.answer ? cause.answer->reasons : std::vector<fit::Reason>()) {
    if (!contains(cause.summary, reason.summary)) text += listItem(reason.summary, format);
    for (const auto& near : reason.nearest) text += listItem(near.node + ": " + join(near.lacks, "; "), format, 1);
  }
  if (!cause.action.empty()) text += heading("Next", format) + listItem(cause.action, format);
  if (!pod.devices->holdUp.empty() && !pod.finished)
    text += heading(pod.nodeName.empty() ? "The scheduler says" : "The kubelet says", format) +
            listItem(pod.devices->holdUp, format);
  if (!cause.queueSays.empty()) text += heading("Its queue says", format) + listItem(cause.queueSays, format);
  return cause.answer ? text + uncheckedText(*cause.answer, format) : text;
}

Printout whyPodText(const WhyPod& why, Format format) {
  if (format != Format::Csv) return {causeText(why, format)};
  return {.table = {{"NAMESPACE", "POD", "CODE", "WHY", "NEXT"},
                    {{why.pod->namespaceName, why.pod->name, why.cause.code, why.cause.summary, why.cause.action}}}};
}

}  // namespace

View whyPodView() {
  return defineView({.name = "why-pod",
                     .summary = "Explain why a pod or a job has no GPU",
                     .description = "Why a pod or a job is waiting for GPUs, or which GPUs a pod holds.",
                     .tool = "explain_gpu_pod",
                     .operationId = "explainPod",
                     .route = "why/{namespace}/{pod}",
                     .parameters = {{.name = "namespace", .description = "The pod's namespace", .isRequired = true},
                                    {.name = "pod",
                                     .description = "The name of a pod or a job, or KIND/NAME",
                                     .isRequired = true,
                                     .toolName = "pod_name"}},
                     .permission = Permission::BeTenant,
                     .needsNoNodes = true,
                     .needsJobs = true,
                     .isSearch = true},
                    explainPod, whyPodRecord(), whyPodText);
}

}  // namespace gpumuster::api
