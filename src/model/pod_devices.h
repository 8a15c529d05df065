#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/symbol.h"
#include "base/time.h"
#include "model/gpu_choice.h"
#include "model/label_set.h"
#include "model/labels.h"
#include "model/resources.h"

namespace gpumuster {

struct PodPlacement;
struct PodRequest;

enum class ContainerRole : std::uint8_t { App, Init, Sidecar };

/// A container's use of one of its pod's ResourceClaims.
struct ClaimUse {
  std::string claim;
  /// Empty for all of the claim's requests.
  std::string request;
  /// The extended resource that the scheduler turned into this claim, if it did.
  std::string resource;
  bool operator==(const ClaimUse&) const = default;
};

struct PodContainer {
  Symbol name;
  ContainerRole role = ContainerRole::App;
  /// Only extended resources, such as nvidia.com/gpu.
  Resources resources;
  std::vector<ClaimUse> claims;
  /// The first twelve digits of the runtime's id; empty until it has started.
  std::string id;
  bool operator==(const PodContainer&) const = default;
};

/// What is kept only of the pods that may hold a device, which are few.
struct PodDevices {
  std::string uid;
  /// "Deployment/web"; empty for a bare pod.
  Symbol workload;
  /// The API group of that owner.
  Symbol ownerGroup;
  std::optional<WallTime> created;
  /// When the kubelet took it up, by the node's clock.
  std::optional<WallTime> started;
  Symbol phase;
  bool terminating = false;
  /// If it is terminating, when its grace period ends.
  std::optional<WallTime> deletionDue;
  /// The kubelet refused to run it, and did so for lack of devices.
  bool rejected = false;
  bool rejectedForDevices = false;
  /// Where the scheduler is preempting other pods for it.
  Symbol nominatedNode;
  /// Its init containers have all succeeded.
  bool initialized = false;
  /// Why it is not bound, does not start or has failed, in the scheduler's or the kubelet's words.
  Symbol holdUp;
  /// Init containers first.
  std::vector<PodContainer> containers;
  /// The names of its ResourceClaims, as far as they have been made.
  std::vector<std::string> claims;
  /// For each that is still to be made, the name of its template.
  std::vector<std::string> unmadeClaims;
  /// Only those that a scheme for sharing GPUs reads or writes, and those of queues and gangs.
  Labels annotations;
  /// All of them, but in a snapshot.
  LabelSet labels;
  /// The cards that its selector and affinity ask for by Akash's labels; empty if they leave that open.
  std::vector<GpuChoice> choices;
  /// Only until it is bound; null also if its spec could not be read.
  std::shared_ptr<const PodPlacement> placement;
  /// Only until it is bound: what its request is made of.
  std::shared_ptr<const PodRequest> parts;
  bool operator==(const PodDevices&) const = default;
};

}  // namespace gpumuster
