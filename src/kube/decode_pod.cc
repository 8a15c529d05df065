#include "kube/decode_pod.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/metadata.h"
#include "model/akash_labels.h"
#include "model/pod_request.h"
#include "model/scheduling.h"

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

Quantity readMemoryVolumes(Value volumes) {
  Quantity total;
  const auto readEmptyDir = [&](Value emptyDir) {
    bool inMemory = false;
    Quantity limit;
    emptyDir.fields([&](std::string_view key, Value value) {
      if (key == "medium") inMemory = value.text() == "Memory";
      if (key == "sizeLimit") limit = std::max(value.quantity(), Quantity());
    });
    if (inMemory) total += limit;
  };
  volumes.items([&](Value volume) { volume.field("emptyDir", readEmptyDir); });
  return total;
}

void narrowByLabel(std::string_view key, GpuChoice& choice) {
  const auto label = AkashGpuLabel::parse(key);
  if (!label) return;
  choice.vendor = label->vendor;
  choice.model = label->model;
  if (!label->ram.empty()) choice.ram = label->ram;
  if (!label->interface.empty()) choice.interface = label->interface;
}

// A choice without a vendor if the term asks for no model.
GpuChoice readTermChoice(Value term) {
  GpuChoice choice;
  const auto readExpression = [&](Value expression) {
    std::string label;
    bool negated = false;
    expression.fields([&](std::string_view key, Value value) {
      if (key == "key") label = value.text();
      if (key == "operator") negated = !isAmong(std::array{"Gt", "In", "Exists"}, value.text());
    });
    if (!negated) narrowByLabel(label, choice);
  };
  term.field("matchExpressions", [&](Value expressions) { expressions.items(readExpression); });
  return choice;
}

void readAffinity(Value affinity, Pod& pod, std::vector<GpuChoice>& choices) {
  const auto readTerms = [&](Value terms) {
    terms.items([&](Value term) { choices.push_back(readTermChoice(term)); });
  };
  affinity.fields([&](std::string_view key, Value value) {
    if (key == "nodeAffinity")
      value.field(kRequiredAffinity, [&](Value all) { all.field("nodeSelectorTerms", readTerms); });
    if (key == "podAntiAffinity")
      value.field(kRequiredAffinity, [&](Value all) { all.items([&](Value) { pod.repelsPods = true; }); });
  });
  if (std::ranges::any_of(choices, &std::string::empty, &GpuChoice::vendor)) choices.clear();
  std::ranges::sort(choices);
  choices.erase(std::unique(choices.begin(), choices.end()), choices.end());
}

void finishContainers(std::vector<ContainerRequest>& containers, const std::vector<ContainerRequest>& statuses,
                      Pod& pod) {
  for (auto& container : containers) {
    if (const auto status = std::ranges::find(statuses, container.name, &ContainerRequest::name);
        status != statuses.end()) {
      container.granted = status->granted;
      container.applied = status->applied;
    }
    for (const auto& [resource, amount] : container.specified) {
      if (contains(resource, "/") && !amount.isZero())
        pod.devices.push_back({container.name, resource, amount.whole()});
    }
  }
}

}  // namespace

Pod readPod(Value root) {
  Pod pod{.namespaceName = "default"};
  PodRequest request;
  std::vector<ContainerRequest> statuses;
  GpuChoice selected;
  std::vector<GpuChoice> choices;
  const auto readMetadata = [&](std::string_view key, Value value) {
    if (key == "namespace") pod.namespaceName = value.text();
    if (key == "name") pod.name = value.text();
  };
  const auto readSpec = [&](std::string_view key, Value value) {
    if (key == "nodeName") pod.nodeName = value.text();
    if (key == "containers") readContainers(value, false, request.containers);
    if (key == "initContainers") readContainers(value, false, request.initContainers);
    if (key == "resources") request.podLevel = readRequests(value);
    if (key == "overhead") request.overhead = readResources(value);
    if (key == "nodeSelector") value.fields([&](std::string_view label, Value) { narrowByLabel(label, selected); });
    if (key == "affinity") readAffinity(value, pod, choices);
    if (key == "volumes") pod.memoryVolumes = readMemoryVolumes(value);
  };
  const auto readStatus = [&](std::string_view key, Value value) {
    if (key == "phase") {
      const std::string phase = value.text();
      pod.finished = phase == "Succeeded" || phase == "Failed";
    }
    if (key == "conditions") request.resizeInfeasible = readCondition(value, "PodResizePending").second == "Infeasible";
    if (key == "containerStatuses" || key == "initContainerStatuses") readContainers(value, true, statuses);
  };
  root.fields([&](std::string_view key, Value value) {
    if (key == "metadata") value.fields(readMetadata);
    if (key == "spec") value.fields(readSpec);
    if (key == "status") value.fields(readStatus);
  });
  finishContainers(request.initContainers, statuses, pod);
  finishContainers(request.containers, statuses, pod);
  if (!selected.vendor.empty()) choices = {selected};
  for (auto& device : pod.devices) device.choices = choices;
  pod.request = effectiveRequest(request);
  return pod;
}

}  // namespace gpumuster::kube
