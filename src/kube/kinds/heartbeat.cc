#include <algorithm>

#include "base/text.h"
#include "kube/kinds/kind.h"
#include "model/heartbeats.h"

namespace gpumuster::kube {
namespace {

using json::Value;

// The API server dates each manager's last change by its own clock. Null unless the daemon's was of the renewTime.
std::optional<WallTime> readDaemonsStamp(Value managedFields) {
  std::optional<WallTime> stamp;
  managedFields.items([&](Value entry) {
    std::string manager;
    std::optional<WallTime> time;
    bool renewed = false;
    const auto readSpec = [&](Value spec) { spec.field("f:renewTime", [&](Value) { renewed = true; }); };
    entry.fields([&](std::string_view key, Value value) {
      if (key == "manager") manager = value.text();
      if (key == "time") time = parseTimestamp(value.text());
      if (key == "fieldsV1") value.field("f:spec", readSpec);
    });
    if (manager == kDaemonManager && renewed) stamp = time;
  });
  return stamp;
}

// A Lease that is not a heartbeat comes back without a node.
Heartbeat readHeartbeat(Value root) {
  Heartbeat heartbeat;
  Identity identity;
  bool isLabelled = false;
  std::optional<WallTime> stamp;
  const auto readIdentity = [&](std::string_view key, Value value) {
    if (key == "namespace") identity.namespaceName = value.text();
    if (key == "name") identity.name = value.text();
    if (key == "labels") value.field(kHeartbeatLabel, [&](Value) { isLabelled = true; });
    if (key == "creationTimestamp") heartbeat.created = parseTimestamp(value.text());
    if (key == "managedFields") stamp = readDaemonsStamp(value);
  };
  const auto readSpec = [&](std::string_view key, Value value) {
    if (key == "holderIdentity") heartbeat.nodeName = value.text();
    if (key == "renewTime") heartbeat.renewed = value.timestamp();
    if (key == "leaseDurationSeconds")
      heartbeat.validFor = std::clamp<std::int64_t>(value.integer(), 0, INT32_MAX) * 1s;
  };
  root.fields([&](std::string_view key, Value value) {
    if (key == "metadata") value.fields(readIdentity);
    if (key == "spec") value.fields(readSpec);
  });
  if (!identity.name.empty()) heartbeat.key = objectKey(identity.namespaceName, identity.name);
  heartbeat.held = !heartbeat.nodeName.empty();
  if (!isLabelled || !identity.name.starts_with(kHeartbeatPrefix)) heartbeat.nodeName.clear();
  // The stamp has whole seconds, so the daemon's own time is the better one where they agree.
  if (stamp && std::chrono::abs(heartbeat.renewed - *stamp) > 2s)
    heartbeat.clockSkew = std::exchange(heartbeat.renewed, *stamp) - *stamp;
  return heartbeat;
}

}  // namespace

Kind heartbeatKind() {
  return {
      .id = kindOf<Heartbeat>(),
      .apiVersion = "coordination.k8s.io/v1",
      .name = "Lease",
      .plural = "leases",
      .use = Use::Fleet,
      .labelSelector = kHeartbeatLabel,
      .decode = [](const Encoded& object) { return Object::of(readHeartbeat(object.root)); },
      .snapshotFields =
          R"({"spec": 1, "metadata": {"managedFields": {"manager": 1, "time": 1, "fieldsV1": {"f:spec": {"f:renewTime": 1}}}}})",
      .nodeOf = [](const Object& object) { return &object.get<Heartbeat>().nodeName; }};
}

}  // namespace gpumuster::kube
