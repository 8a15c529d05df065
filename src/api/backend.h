#pragma once

#include <functional>
#include <string>

#include "api/node_explanation.h"
#include "api/view_context.h"
#include "sources/pod_probe.h"

namespace gpumuster::api {

/// Where the routes and the tools get their answers: a server's live fleet, or a fresh reading. Thread-safe.
struct Backend {
  /// With the ledger. Given a node, it may hold only that one.
  std::function<Result<ViewContext>(const std::string& node)> context;
  std::function<Result<NodeExplanation>(const std::string& node)> explainNode;
  std::function<Result<health::PodProbeResult>(const sources::PodChoice&, const std::stop_token&)> probePod;
  /// Set if the sources tell of health alone. Views that would count no nodes give this in place of zeros.
  std::optional<Error> lackOfNodes;
};

/// Fails if no cluster is among the sources.
Result<health::PodProbeResult> probeIn(const sources::DataSources& dataSources, const sources::PodChoice& choice,
                                       const std::stop_token& stop);

}  // namespace gpumuster::api
