#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/fleet.h"

namespace gpumuster::health {

/// What is said of one machine.
struct NodeSamples {
  /// Null if it is none of the fleet's nodes.
  Shared<NodeState> node;
  std::string name;
  std::vector<HealthSample> healthSamples;
};

/// Finds each sample's node: by a card's UUID, else by a name, else by the exporter's pod. One that gives none of
/// these goes to the only machine that it could be of, if there is just one.
std::vector<NodeSamples> place(std::vector<HealthSample> healthSamples, const Fleet& fleet);

}  // namespace gpumuster::health
