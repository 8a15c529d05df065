#include "kube/kinds/pod.h"

#include <algorithm>

#include "kube/kinds/metadata.h"
#include "kube/kinds/pod_devices.h"
#include "kube/kinds/pod_mobility.h"
#include "model/pod_request.h"

namespace gpumuster::kube {
namespace {

using json::Value;

// The API server copies a lone limit into the request; a manifest file has not been through that.
Resources readRequestsOrLimits(Value resources) {
  Resources limits;
  Resources requests;
  resources.fields([&](std::string_view key, Value value) {
    if (key == "limits") limits = readResources(value);
    if (key == "requests") requests = readResources(value);
  });
  limits.overlay(requests);
  return limits;
}

Resources readRequests(Value resources) {
  Resources requests;
  resources.field("requests", [&](Value value) { requests = readResources(value); });
  return requests;
}

// Reads entries of `containers` and of `containerStatuses` alike.
void readContainers(Value list, bool areStatuses, std::vector<ContainerRequest>& containers) {
  list.items([&](Value item) {
    ContainerRequest& container = containers.emplace_back();
    item.fields([&](std::string_view key, Value value) {
      if (key == "name") container.name = value.text();
      if (key == "restartPolicy") container.sidecar = value.text() == "Always";
      if (key == "allocatedResources") container.granted = readResources(value);
      if (key == "resources" && areStatuses) container.applied = readRequests(value);
      if (key == "resources" && !areStatuses) container.specified = readRequestsOrLimits(value);
    });
  });
}

void addStatuses(PodRequest& pod, std::vector<ContainerRequest> statuses) {
  std::ranges::stable_sort(statuses, {}, &ContainerRequest::name);
  for (auto* containers : {&pod.initContainers, &pod.containers}) {
    for (auto& container : *containers) {
      const auto status = std::ranges::lower_bound(statuses, container.name, {}, &ContainerRequest::name);
      if (status == statuses.end() || status->name != container.name) continue;
      container.granted = std::move(status->granted);
      container.applied = std::move(status->applied);
    }
  }
}

const std::string* nodeOfPod(const Object& object) {
  const Pod& pod = object.get<Pod>();
  return pod.holdsResources() ? &pod.nodeName.str() : nullptr;
}

bool isSamePod(const Object& first, const Object& second) {
  const Pod& a = first.get<Pod>();
  const Pod& b = second.get<Pod>();
  Pod rest = a;
  rest.devices = b.devices;
  return rest == b && (a.devices == b.devices || (a.devices && b.devices && *a.devices == *b.devices));
}

}  // namespace

Pod readPod(const Encoded& object, PodRequest& request) {
  Pod pod{.namespaceName = "default"};
  bool hasSucceeded = false;
  std::vector<ContainerRequest> statuses;
  bool mayHoldDevices = false;
  MobilityReader mobility;
  const auto noteAnnotation = [&](std::string_view key, Value) {
    mayHoldDevices = mayHoldDevices || object.isSharingKey(key);
  };
  const auto readMetadata = [&](std::string_view key, Value value) {
    if (key == "namespace") pod.namespaceName = value.text();
    if (key == "name") pod.name = value.text();
    if (key == "uid") pod.uidHash = std::hash<std::string>()(value.text());
    if (key == "creationTimestamp")
      pod.createdAt =
          static_cast<std::uint32_t>(parseTimestamp(value.text()).value_or(WallTime()).time_since_epoch() / 1s);
    if (key == "annotations") value.fields(noteAnnotation);
    mobility.readOfMetadata(key, value);
  };
  const auto readPodLevel = [&](std::string_view key, Value value) {
    if (key == "requests" || key == "limits")
      (key == "limits" ? request.podLimits : request.podLevel) = readResources(value);
  };
  const auto readSpec = [&](std::string_view key, Value value) {
    if (key == "nodeName") pod.nodeName = value.text();
    if (key == "containers") readContainers(value, false, request.containers);
    if (key == "initContainers") readContainers(value, false, request.initContainers);
    if (key == "resources") value.fields(readPodLevel);
    if (key == "overhead") request.overhead = readResources(value);
    if (key == "resourceClaims") mayHoldDevices = true;
    mobility.readOfSpec(key, value);
  };
  const auto readStatus = [&](std::string_view key, Value value) {
    if (key == "phase") {
      const std::string phase = value.text();
      hasSucceeded = phase == "Succeeded";
      pod.finished = hasSucceeded || phase == "Failed";
    }
    if (key == "conditions") request.resizeInfeasible = readCondition(value, "PodResizePending").second == "Infeasible";
    if (key == "containerStatuses" || key == "initContainerStatuses") readContainers(value, true, statuses);
  };
  object.root.fields([&](std::string_view key, Value value) {
    if (key == "metadata") value.fields(readMetadata);
    if (key == "spec") value.fields(readSpec);
    if (key == "status") value.fields(readStatus);
  });
  addStatuses(request, std::move(statuses));
  pod.request = effectiveRequest(request);
  pod.request.pool();
  pod.repelsPods = mobility.repelsPods;
  pod.memoryVolumes = mobility.memoryVolumes;
  if (!pod.finished) pod.mobility = std::move(mobility).finish();
  const auto isDevice = [](const auto& entry) { return isExtendedResource(entry.first) && !entry.second.isZero(); };
  if (!hasSucceeded && (mayHoldDevices || std::ranges::any_of(pod.request, isDevice)))
    pod.devices =
        std::make_shared<const PodDevices>(readPodDevices(object, request, pod.nodeName.empty() && !pod.finished));
  return pod;
}

Kind podKind() {
  return {
      .id = kindOf<Pod>(),
      .apiVersion = "v1",
      .name = "Pod",
      .plural = "pods",
      .use = Use::Fleet,
      .fieldSelector = "status.phase!=Succeeded",
      .isBulky = true,
      .decode =
          [](const Encoded& object) {
            PodRequest parts;
            return Object::of(readPod(object, parts));
          },
      .snapshotFields =
          R"({"spec": {"nodeName": 1, "nodeSelector": 1, "affinity": 1, "tolerations": 1, "overhead": 1, "resources": 1,
                          "resourceClaims": 1, "hostNetwork": 1, "schedulerName": 1, "schedulingGates": 1,
                          "runtimeClassName": 1, "priorityClassName": 1, "priority": 1, "topologySpreadConstraints": 1,
                          "schedulingGroup": 1, "workloadRef": 1,
                          "volumes": {"emptyDir": 1, "persistentVolumeClaim": 1},
                          "containers": {"name": 1, "resources": 1, "restartPolicy": 1, "ports": 1},
                          "initContainers": {"name": 1, "resources": 1, "restartPolicy": 1, "ports": 1}},
                 "status": {"phase": 1, "reason": 1, "message": 1, "startTime": 1, "resourceClaimStatuses": 1,
                            "extendedResourceClaimStatus": 1, "nominatedNodeName": 1,
                            "conditions": {"type": 1, "status": 1, "reason": 1, "message": 1},
                            "containerStatuses": {"name": 1, "resources": 1, "allocatedResources": 1,
                                                  "state": {"waiting": {"reason": 1},
                                                            "terminated": {"exitCode": 1, "reason": 1}}},
                            "initContainerStatuses": {"name": 1, "resources": 1, "allocatedResources": 1,
                                                      "state": {"waiting": {"reason": 1},
                                                            "terminated": {"exitCode": 1, "reason": 1}}}}})",
      .nodeOf = nodeOfPod,
      .isSame = isSamePod};
}

}  // namespace gpumuster::kube
