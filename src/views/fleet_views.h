#pragma once

#include <span>

#include "triage/node_health.h"
#include "views/roll_call.h"

namespace gpumuster::views {

/// A view of the whole fleet: a command, and the route of that name under /api/v1/.
struct FleetView {
  const char* name;
  const char* description;
  Renderer render;
  /// Which parts of a Query it heeds.
  bool byNode = false;
  bool byNamespace = false;
  bool isGrouped = false;
  /// It needs no Node, and looks for a Prometheus by itself.
  bool isOfHealth = false;
  /// If set, it gives the exit status.
  triage::Verdict (*judge)(const Picture&) = nullptr;
};

std::span<const FleetView> fleetViews();

}  // namespace gpumuster::views
