#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/fleet.h"

namespace gpumuster::triage {

/// What is said of one machine.
struct Case {
  /// Null if it is none of the fleet's nodes.
  Shared<NodeState> node;
  std::string name;
  std::vector<Testimony> testimonies;
};

/// Finds each testimony's node: by a card's UUID, else by a name, else by the exporter's pod. One that gives none of
/// these goes to the only machine that it could be of, if there is just one.
std::vector<Case> place(std::vector<Testimony> testimonies, const Fleet& fleet);

}  // namespace gpumuster::triage
