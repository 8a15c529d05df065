#include "kube/writes.h"

#include "base/json.h"
#include "base/text.h"
#include "kube/collection.h"
#include "kube/lister.h"
#include "model/heartbeats.h"
#include "model/repair_json.h"

namespace gpumuster::kube {
namespace {

const std::string kAsController = fmt::format("?fieldManager={}", kControllerManager);
const std::string kAsDaemon = fmt::format("?fieldManager={}", kDaemonManager);

template <class T>
Call writeWhole(const T& record) {
  const Kind& kind = infoOf(kindOf<T>());
  const bool isNew = record.resourceVersion.empty();
  Json metadata = {{"name", record.name}};
  if (!isNew) metadata["resourceVersion"] = record.resourceVersion;
  return {
      .method = isNew ? "POST" : "PUT",
      .path = pathOf(kind.id, "", isNew ? "" : record.name) + kAsController,
      .body = toJsonText(
          {{"apiVersion", kind.apiVersion}, {"kind", kind.name}, {"metadata", metadata}, {"spec", specOf(record)}})};
}

Result<> confirmTaints(Api& api, const Node& node, const std::stop_token& stop) {
  const Shared<Node> current = TRY(readNodeNow(api, node.name, stop));
  if (current && current->taints != node.taints) return Error{ErrorKind::Conflict, "the node's taints have changed"};
  return {};
}

}  // namespace

Call writeReport(const Node& node, const NodeReport& report, const ReportMetadata& replaced) {
  const bool isNew = replaced.resourceVersion.empty();
  return {.method = isNew ? "POST" : "PUT",
          .path = pathOf(kindOf<StoredReport>(), "", isNew ? "" : node.name) + kAsDaemon,
          .body = encodeReportObject(report, node.name, node.uid, -1, replaced)};
}

// Orphaning makes the answer the object rather than a Status. The dry run is asked for twice, since the server heeds
// the query only where there is no body.
Call readOwnReport(const std::string& nodeName) {
  return {.method = "DELETE",
          .path = pathOf(kindOf<StoredReport>(), "", nodeName) + "?dryRun=All",
          .body = R"({"dryRun":["All"],"propagationPolicy":"Orphan"})"};
}

Call readOwnHeartbeat(const Node& node, const std::string& namespaceName) {
  return {"PATCH", pathOf(kindOf<Heartbeat>(), namespaceName, heartbeatName(node)) + kAsDaemon + "&dryRun=All",
          kMergePatch, "{}"};
}

Call applyHeartbeat(const Node& node, const std::string& namespaceName, WallTime now, Duration validFor) {
  const std::string name = heartbeatName(node);
  const Json owner = {{"apiVersion", "v1"}, {"kind", "Node"}, {"name", node.name}, {"uid", node.uid}};
  const Json lease = {{"apiVersion", "coordination.k8s.io/v1"},
                      {"kind", "Lease"},
                      {"metadata",
                       {{"name", name},
                        {"labels", {{std::string(kHeartbeatLabel), "true"}}},
                        {"ownerReferences", Json::array({owner})}}},
                      {"spec",
                       {{"holderIdentity", node.name},
                        {"leaseDurationSeconds", std::chrono::ceil<std::chrono::seconds>(validFor).count()},
                        {"renewTime", formatTimestamp(now)}}}};
  return {"PATCH", pathOf(kindOf<Heartbeat>(), namespaceName, name) + kAsDaemon + "&force=true", kApplyPatch,
          toJsonText(lease)};
}

Result<std::string> patchNode(Api& api, const Node& node, const NodePatch& patch, const std::stop_token& stop) {
  Json body = {{"metadata", {{"resourceVersion", node.resourceVersion}}}};
  for (const auto& [key, value] : patch.labels) body["metadata"]["labels"][key] = orNull(value);
  for (const auto& [key, value] : patch.annotations) body["metadata"]["annotations"][key] = orNull(value);
  for (const auto& [name, amount] : patch.resources) {
    body["status"]["capacity"][name] = orNull(amount);
    body["status"]["allocatable"][name] = orNull(amount);
  }
  if (patch.taints) {
    TRY(confirmTaints(api, node, stop));
    body["spec"]["taints"] = jsonArray(*patch.taints, [](const Taint& taint) {
      return Json{
          {"key", taint.key}, {"value", taint.value}, {"effect", taint.effect}, {"timeAdded", orNull(taint.timeAdded)}};
    });
  }
  if (patch.cordoned) body["spec"]["unschedulable"] = *patch.cordoned;
  // A Node's status endpoint takes labels and annotations too.
  const char* part = patch.resources.empty() ? "" : "/status";
  return api.call(
      {"PATCH", pathOf(kindOf<Node>(), "", node.name) + part + kAsController, kMergePatch, toJsonText(body)}, stop);
}

Call patchHealthCondition(const Node& node, const Condition& condition, WallTime now,
                          const NodePatch::Entries& annotations) {
  Json metadata = {{"resourceVersion", node.resourceVersion}};
  for (const auto& [key, value] : annotations) metadata["annotations"][key] = orNull(value);
  Json entry = {{"type", kHealthCondition}};
  if (condition.status.empty()) {
    entry["$patch"] = "delete";
  } else {
    entry.update({{"status", condition.status},
                  {"reason", condition.reason},
                  {"message", condition.message},
                  {"lastHeartbeatTime", formatTimestamp(now)}});
    if (condition.status != node.health.status) entry["lastTransitionTime"] = formatTimestamp(now);
  }
  return {"PATCH", pathOf(kindOf<Node>(), "", node.name) + "/status" + kAsController,
          "application/strategic-merge-patch+json",
          toJsonText({{"metadata", metadata}, {"status", {{"conditions", Json::array({entry})}}}})};
}

Call patchGroupStatus(const FeatureGroup& group, const Names& nodes) {
  const Json listed = jsonArray(nodes, [](const std::string& name) { return Json{{"name", name}}; });
  return {"PATCH", pathOf(kindOf<FeatureGroup>(), group.namespaceName, group.name) + "/status" + kAsController,
          kMergePatch,
          toJsonText({{"metadata", {{"resourceVersion", group.resourceVersion}}}, {"status", {{"nodes", listed}}}})};
}

Call deleteObject(const ObjectReference& object) {
  return {.method = "DELETE",
          .path = pathOf(object.kind, object.namespaceName, object.name),
          .body = toJsonText({{"preconditions", {{"uid", orNull(object.uid)}}}})};
}

Call writeRecord(const CardHistory& history) { return writeWhole(history); }

Call writeRecord(const RepairBudget& budget) { return writeWhole(budget); }

Call deleteRecord(const CardHistory& history) {
  return {.method = "DELETE",
          .path = pathOf(kindOf<CardHistory>(), "", history.name),
          .body = toJsonText({{"preconditions", {{"resourceVersion", history.resourceVersion}}}})};
}

Call evictPod(const ObjectReference& pod) {
  return {.method = "POST",
          .path = pathOf(kindOf<Pod>(), pod.namespaceName, pod.name) + "/eviction",
          .body = toJsonText({{"apiVersion", "policy/v1"},
                              {"kind", "Eviction"},
                              {"metadata", {{"namespace", pod.namespaceName}, {"name", pod.name}}},
                              {"deleteOptions", {{"preconditions", {{"uid", pod.uid}}}}}})};
}

Call createEvent(const Event& event, WallTime now) {
  const ObjectReference& about = event.about;
  const std::size_t digest =
      std::hash<std::string>()(fmt::format("{} {} {}{}", about.name, about.uid, event.note, event.occasion));
  const Json object = {{"apiVersion", "events.k8s.io/v1"},
                       {"kind", "Event"},
                       {"metadata", {{"name", fmt::format("gpumuster.{:016x}", digest)}}},
                       {"eventTime", formatTimestamp(now)},
                       {"type", event.isWarning ? "Warning" : "Normal"},
                       {"reportingController", "gpumuster.dev/controller"},
                       {"reportingInstance", "gpumuster-controller"},
                       {"action", event.action},
                       {"reason", event.reason},
                       {"regarding",
                        {{"apiVersion", infoOf(about.kind).apiVersion},
                         {"kind", infoOf(about.kind).name},
                         {"namespace", about.namespaceName},
                         {"name", about.name},
                         {"uid", about.uid}}},
                       {"note", printable(event.note, 1000)}};
  const std::string& home = about.namespaceName;
  return {.method = "POST",
          .path = fmt::format("/apis/events.k8s.io/v1/namespaces/{}/events", home.empty() ? "default" : home),
          .body = toJsonText(object)};
}

}  // namespace gpumuster::kube
