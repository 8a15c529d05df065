#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "model/fleet.h"
#include "nfd/settings.h"

namespace gpumuster::labels {

constexpr std::array<std::string_view, 4> kFamilyNames{"akash", "nfd", "gfd", "amd"};

struct Families {
  bool akash = false;
  bool nfd = false;
  bool gfd = false;
  bool amd = false;

  /// Whether an Item's origin belongs to one of these.
  [[nodiscard]] bool include(std::string_view origin) const {
    const auto family = cut(origin, "/").first;
    return (akash && family == "akash") || (nfd && family == "nfd") || (gfd && family == "gfd") ||
           (amd && family == "amd");
  }

  /// The kinds beyond a fleet's own that must be listed before these labels are known. The device plugin's ConfigMap
  /// is not among them, because its name is in another object.
  [[nodiscard]] std::vector<ObjectKind> neededKinds() const {
    std::vector<ObjectKind> kinds;
    if (nfd || gfd) kinds.push_back(kindOf<NodeFeature>());
    if (nfd) kinds.push_back(kindOf<RuleObject>());
    if (nfd || gfd) kinds.push_back(kindOf<Namespace>());
    if (nfd || gfd) kinds.push_back(kindOf<ClusterPolicy>());
    return kinds;
  }
};

constexpr Families kAllFamilies{true, true, true, true};

/// The flags that bear on labels.
struct Options {
  Families families;
  bool enableTaints = false;
  /// nfd-master's -instance, which is part of its annotations' names.
  std::string nfdInstance;
  /// The controller's. Its NodeFeatures are merged first, so that others override them.
  std::string homeNamespace;
  /// These two take precedence over the ClusterPolicy.
  std::string migStrategy;
  std::optional<ObjectName> pluginConfigMap;
  /// Its key for the nodes that choose none.
  std::string pluginDefaultConfig;
};

struct Plan;

/// With a node's state and the LabelInputs, all that its labels depend on.
struct Settings : Options {
  Shared<nfd::Settings> nfd = std::make_shared<const nfd::Settings>();
  /// Adds the akash family's part to a plan. It must be set if that family is on, as akash::LabelSettings does.
  std::function<void(const NodeState&, const LabelInputs&, Plan&)> planAkash;
  /// Also gather why labels are not given, which only people ask.
  bool explain = false;
  /// The nfd family was asked for, and is left out of `families` until its objects are listed, or while another replica
  /// writes it.
  bool nfdIsWaiting = false;
  /// Any label may then be one that a DaemonSet selects on.
  bool daemonSetsAreUnknown = false;
};

}  // namespace gpumuster::labels
