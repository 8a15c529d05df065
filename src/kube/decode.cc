#include "kube/decode.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/collection.h"
#include "kube/decode_dra.h"
#include "kube/decode_features.h"
#include "kube/decode_pod.h"
#include "model/heartbeats.h"
#include "model/report_json.h"

namespace gpumuster::kube {
namespace {

using json::Value;

Taint readTaint(Value object) {
  Labels fields = readLabels(object);
  return {fields["key"], fields["value"], fields["effect"], fields["timeAdded"]};
}

Node readNode(Value root) {
  Node node;
  const auto readIdentity = [&](Value value) {
    Metadata metadata = readMetadata(value);
    node.name = metadata.name;
    node.uid = metadata.uid;
    node.resourceVersion = metadata.resourceVersion;
    node.labels = metadata.labels;
    node.annotations = metadata.annotations;
  };
  const auto readSpec = [&](std::string_view key, Value value) {
    if (key == "unschedulable") node.cordoned = value.boolean();
    if (key == "taints") value.items([&](Value taint) { node.taints.push_back(readTaint(taint)); });
  };
  const auto readNodeCondition = [&](Value condition) {
    Labels fields = readLabels(condition);
    if (fields["type"] == "Ready") node.ready = lowerCase(fields["status"]) == "true";
    if (fields["type"] == kHealthCondition) node.health = {fields["status"], fields["reason"], fields["message"]};
  };
  const auto readStatus = [&](std::string_view key, Value value) {
    if (key == "capacity") node.capacity = readResources(value);
    if (key == "allocatable") node.allocatable = readResources(value);
    if (key == "conditions") value.items(readNodeCondition);
  };
  root.fields([&](std::string_view key, Value value) {
    if (key == "metadata") readIdentity(value);
    if (key == "spec") value.fields(readSpec);
    if (key == "status") value.fields(readStatus);
  });
  // As the API server would default it, for a hand-written file.
  if (node.allocatable == Resources()) node.allocatable = node.capacity;
  node.capacity.pool();
  node.allocatable.pool();
  return node;
}

StoredReport readReport(Value root) {
  StoredReport stored;
  std::string spec = "{}";
  const auto readOwner = [&](Value owner) {
    std::string kind;
    std::string uid;
    owner.fields([&](std::string_view key, Value value) {
      if (key == "kind") kind = value.text();
      if (key == "uid") uid = value.text();
    });
    if (kind == "Node") stored.ownerUids.push_back(uid);
  };
  const auto readIdentity = [&](std::string_view key, Value value) {
    if (key == "name") stored.name = value.text();
    if (key == "creationTimestamp") stored.created = parseTimestamp(value.text());
    if (key == "ownerReferences") value.items(readOwner);
  };
  root.fields([&](std::string_view key, Value value) {
    if (key == "metadata") value.fields(readIdentity);
    if (key == "spec") spec = value.rawObject();
  });
  if (auto report = decodeReport(spec)) {
    stored.report = std::make_shared<const NodeReport>(std::move(*report));
  } else {
    stored.error = report.error().message;
  }
  return stored;
}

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

StorageClass readStorageClass(Value root) {
  Metadata metadata;
  std::string provisioner;
  Labels parameters;
  root.fields([&](std::string_view key, Value value) {
    if (key == "metadata") metadata = readMetadata(value);
    if (key == "provisioner") provisioner = value.text();
    if (key == "parameters") parameters = readLabels(value);
  });
  // With erasure coding, "pool" holds only the images' metadata.
  return {metadata.name,
          provisioner,
          std::move(metadata.labels),
          labelValue(metadata.annotations, "storageclass.kubernetes.io/is-default-class") == "true",
          parameters["clusterID"],
          parameters[parameters["dataPool"].empty() ? "pool" : "dataPool"]};
}

CephCluster readCephCluster(Value root) {
  Metadata metadata;
  std::string state;
  root.fields([&](std::string_view key, Value value) {
    if (key == "metadata") metadata = readMetadata(value);
    if (key == "status") value.field("state", [&](Value text) { state = text.text(); });
  });
  return {metadata.namespaceName, metadata.name, state};
}

PersistentVolume readVolume(Value root) {
  PersistentVolume volume;
  const auto readSpec = [&](std::string_view key, Value value) {
    if (key == "storageClassName") volume.storageClass = value.text();
    if (key == "capacity") volume.capacity = readResources(value)["storage"];
  };
  root.fields([&](std::string_view key, Value value) {
    if (key == "metadata") value.field("name", [&](Value name) { volume.name = name.text(); });
    if (key == "spec") value.fields(readSpec);
  });
  return volume;
}

template <class T>
Object share(T object) {
  return std::make_shared<const T>(std::move(object));
}

Object readObject(ObjectKind kind, Value root, std::string_view text) {
  switch (kind) {
    case ObjectKind::Node:
      return share(readNode(root));
    case ObjectKind::Pod:
      return share(readPod(root, text));
    case ObjectKind::Report:
      return share(readReport(root));
    case ObjectKind::Heartbeat:
      return share(readHeartbeat(root));
    case ObjectKind::StorageClass:
      return share(readStorageClass(root));
    case ObjectKind::NodeFeature:
      return share(readNodeFeature(root));
    case ObjectKind::Rules:
      return share(readRuleObject(root));
    case ObjectKind::Group:
      return share(readFeatureGroup(root));
    case ObjectKind::Namespace:
      return share(readNamespace(root));
    case ObjectKind::ClusterPolicy:
      return share(readClusterPolicy(root));
    case ObjectKind::ConfigMap:
      return share(readConfigMap(root));
    case ObjectKind::DaemonSet:
      return share(readDaemonSet(root));
    case ObjectKind::CephCluster:
      return share(readCephCluster(root));
    case ObjectKind::Slice:
      return share(readResourceSlice(root));
    case ObjectKind::Claim:
      return share(readResourceClaim(root));
    case ObjectKind::VolcanoConfig:
      return share(VolcanoConfig{readConfigMap(root)});
    case ObjectKind::HamiConfig:
      return share(HamiConfig{readConfigMap(root)});
    case ObjectKind::Volume:
      break;
  }
  return share(readVolume(root));
}

}  // namespace

Result<Object> decodeObject(ObjectKind kind, std::string_view object) {
  const std::string_view kindName = infoOf(kind).name;
  Object decoded;
  if (const auto parsed = json::read(object, [&](Value root) { decoded = readObject(kind, root, object); }); !parsed) {
    const Identity identity = decodeIdentity(object).value_or(Identity{.name = "(unnamed)"});
    return parsed.error().in(fmt::format("{} {}", kindName, objectKey(identity.namespaceName, identity.name)));
  }
  if (const std::string key = keyOf(decoded); key.empty() || key.ends_with('/')) {
    return invalid("a {} has no metadata.name", kindName);
  }
  return decoded;
}

std::optional<ObjectKind> objectKindOf(const Identity& identity) {
  // From the end, where the kinds are that only one name has.
  for (std::size_t index = kObjectKinds; index-- > 0;) {
    const KindInfo& info = infoOf(static_cast<ObjectKind>(index));
    if (info.name != identity.kind || (!info.onlyName.empty() && info.onlyName != identity.name)) continue;
    // Other projects have kinds of the same names, such as Longhorn's Node.
    const bool isDraBeta =
        info.apiVersion == kDraApiVersion && identity.apiVersion.starts_with("resource.k8s.io/v1beta");
    if (identity.apiVersion.empty() || identity.apiVersion == info.apiVersion || isDraBeta)
      return static_cast<ObjectKind>(index);
  }
  return std::nullopt;
}

}  // namespace gpumuster::kube
