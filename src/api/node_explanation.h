#pragma once

#include <string>

#include "api/output/format.h"
#include "labels/labeller.h"
#include "sources/data_sources.h"

namespace gpumuster::api {

/// Why a node has each of its labels. It reads what they depend on afresh, since few servers watch all of that.
struct NodeExplanation {
  static Result<NodeExplanation> of(const std::string& node, const sources::DataSources& dataSources,
                                    const node::ScanOptions& scan, labels::Settings settings);

  Shared<Fleet> fleet;
  Shared<NodeState> state;
  /// It points into the state.
  labels::Plan plan;
};

}  // namespace gpumuster::api
