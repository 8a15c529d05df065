#include "health/cluster/taint_gate.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "gpus/accounts.h"
#include "model/repair_json.h"
#include "model/scheduling.h"

namespace gpumuster::health {
namespace {

using Opening = TaintGate::Opening;

constexpr const char* kSoftEffect = "PreferNoSchedule";
// The taint's values while it is soft.
constexpr const char* kWithCordon = "cordoned";
constexpr const char* kForKmm = "loading-driver";

// To take in one too many costs a moment's cordon, and to miss one costs the node.
bool servesGpus(const DaemonSet& daemonSet) {
  constexpr std::array kWords{"nvidia", "gpu",   "dcgm", "10de",        "amd.com",       "amd-",
                              "rocm",   "mofed", "kmm.", "accelerator", "device-plugin", "driver"};
  const auto isTelling = [&](std::string_view text) {
    return std::ranges::any_of(kWords, [&](const char* word) { return contains(text, word); });
  };
  const bool isNamedSo =
      !contains(daemonSet.name, "csi") && (isTelling(daemonSet.name) || isTelling(daemonSet.namespaceName));
  return !daemonSet.wantsDevices && (isNamedSo || std::ranges::any_of(daemonSet.selectedKeys, isTelling));
}

// What the DaemonSet controller adds to each pod's tolerations.
bool isToleratedByDefault(const Taint& taint, bool onHostNetwork) {
  const auto [domain, name] = cut(taint.key, "/");
  if (domain != "node.kubernetes.io") return false;
  if (taint.effect == "NoExecute") return name == "not-ready" || name == "unreachable";
  return isAmong(std::array{"unschedulable", "disk-pressure", "memory-pressure", "pid-pressure"}, name) ||
         (onHostNetwork && name == "network-unavailable");
}

bool isKeptOutByTaintAlone(const DaemonSet& daemonSet, const Node& node) {
  const PodPlacement& placement = *daemonSet.placement;
  const auto isPassed = [&](const Taint& taint) {
    return taint.key == kFailedTaint || taint.effect == kSoftEffect || placement.tolerates(taint) ||
           isToleratedByDefault(taint, daemonSet.onHostNetwork);
  };
  return !placement.tolerates({std::string(kFailedTaint), "true", "NoSchedule"}) && placement.selector.matches(node) &&
         std::ranges::all_of(node.taints, isPassed);
}

// The API server makes its pods' names: at most 58 characters of the DaemonSet's and a dash, and five more. One that is
// terminating counts, since its successor is made only when it is gone.
bool hasPodOn(const DaemonSet& daemonSet, const NodeState& state) {
  const std::string prefix = (daemonSet.name + '-').substr(0, 58);
  return std::ranges::any_of(state.pods, [&](const Shared<Pod>& pod) {
    return pod->namespaceName == daemonSet.namespaceName && pod->name.starts_with(prefix) &&
           pod->name.size() == prefix.size() + 5;
  });
}

// AMD's operator has Kernel Module Management load the driver, which it does under no NoSchedule taint and no cordon.
// It would unload it again, so the gate stays open until a card has been read.
bool awaitsKmm(const NodeState& state, const NodeHealth& health, const std::vector<Shared<DaemonSet>>& daemonSets) {
  const auto isUnread = [](const CardHealth& card) { return card.vendor == "amd" && card.verdict == Verdict::Unknown; };
  const auto followsKmm = [](const Shared<DaemonSet>& one) {
    return std::ranges::any_of(one->selectedKeys,
                               [](const auto& key) { return key.starts_with("kmm.node.kubernetes.io/"); });
  };
  const auto isOpen = [](const Taint& taint) {
    return taint.key == kFailedTaint && taint.effect == kSoftEffect && taint.value == kForKmm;
  };
  return health.verdict == Verdict::Unknown && std::ranges::all_of(health.cards, isUnread) &&
         std::ranges::any_of(daemonSets, followsKmm) &&
         (std::ranges::any_of(state.node->taints, isOpen) ||
          (accountsOf(state).gpu.allocatable.isZero() && state.slices.empty()));
}

}  // namespace

TaintGate gateFor(const NodeState& state, const NodeHealth& health, const std::vector<Shared<DaemonSet>>& daemonSets) {
  if (awaitsKmm(state, health, daemonSets))
    return {Opening::ForAll, "no card is on offer, and KMM is to load the driver"};
  std::vector<std::string> waiting;
  for (const auto& one : daemonSets) {
    if (one->placement && servesGpus(*one) && isKeptOutByTaintAlone(*one, *state.node) && !hasPodOn(*one, state))
      waiting.push_back(objectKey(one->namespaceName, one->name));
  }
  if (waiting.empty()) return {};
  return {Opening::ForDaemonSets, "it is cordoned until it has the pod of " + nameSome(waiting)};
}

bool isCordonedByGate(const Node& node) {
  const auto taint = std::ranges::find(node.taints, kFailedTaint, &Taint::key);
  return node.cordoned && taint != node.taints.end() && taint->value == kWithCordon;
}

NodePatch taintPatch(const Node& node, const std::optional<TaintGate>& gate, WallTime now) {
  const auto present = std::ranges::find(node.taints, kFailedTaint, &Taint::key);
  const bool isTainted = present != node.taints.end();
  const auto repair = node.cordoned ? repairOf(node) : std::nullopt;
  const bool isCordonedByOthers = node.cordoned && (!isCordonedByGate(node) || (repair && !repair->isOver()));
  const Opening opening = gate ? gate->opening : Opening::None;

  Taint wanted{std::string(kFailedTaint), "true", opening == Opening::None ? "NoSchedule" : kSoftEffect};
  if (opening == Opening::ForDaemonSets && !isCordonedByOthers) wanted.value = kWithCordon;
  if (opening == Opening::ForAll) wanted.value = kForKmm;
  NodePatch patch;
  if (const bool cordoned = isCordonedByOthers || opening == Opening::ForDaemonSets; cordoned != node.cordoned)
    patch.cordoned = cordoned;
  const bool isAsWanted =
      isTainted && (opening == Opening::None ? present->effect != kSoftEffect
                                             : present->effect == kSoftEffect && present->value == wanted.value);
  if (gate ? isAsWanted : !isTainted) return patch;

  // An acknowledgement knows the taint by its time.
  wanted.timeAdded = isTainted ? present->timeAdded : formatTimestamp(now);
  patch.taints = node.taints;
  std::erase_if(*patch.taints, [](const Taint& taint) { return taint.key == kFailedTaint; });
  if (gate) patch.taints->push_back(wanted);
  return patch;
}

}  // namespace gpumuster::health
