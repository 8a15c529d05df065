#pragma once

#include <optional>
#include <string>

#include "base/time.h"
#include "node/features/collector.h"

// The files that people and programs put under the host's /etc/kubernetes/node-feature-discovery.
namespace gpumuster::node {

/// local.label and local.feature, from features.d. Returns when the next entry expires.
std::optional<WallTime> collectFeatureFiles(Collector& collector, WallTime now);

/// The rule files of custom.d, as they are.
void collectCustomRules(Collector& collector);

/// Differs whenever one of those files, or one of `others`, has been added, changed or removed.
std::string dropInFingerprint(const HostRoot& root, const std::vector<std::string>& others);

}  // namespace gpumuster::node
