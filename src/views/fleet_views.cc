#include "views/fleet_views.h"

#include <array>

#include "views/audit.h"
#include "views/gpus.h"
#include "views/health.h"
#include "views/nodes.h"
#include "views/pods.h"
#include "views/status.h"
#include "views/usage.h"

namespace gpumuster::views {

std::span<const FleetView> fleetViews() {
  static constexpr auto kViews = std::to_array<FleetView>({
      {"status", "A summary of the fleet, and what needs attention", renderStatus},
      {"nodes", "A row for each node", renderNodes, true},
      {"gpus", "A row for each card, with its holders and what is free", renderGpus, true},
      {"pods", "A row for each pod that holds or awaits GPUs", renderPods, true, true},
      {"usage", "Totals by model, namespace or node", renderUsage, true, true, true},
      {"stranded", "Free GPUs that cannot be used, and why", renderStranded, true},
      {"pending", "The pods that wait for GPUs, and what they want", renderPending, false, true},
      {"health", "Whether the hardware is well, why not, and what could not be checked", renderHealth, true, false,
       false, true, [](const Picture& picture) { return healthOf(picture).verdict; }},
      {"audit", "Where the cluster's systems disagree about its GPUs", renderAudit, true, false, false, true,
       [](const Picture& picture) { return auditOf(picture).verdict; }},
      {"utilization", "Each card's load, memory, heat and power", renderUtilization, true, false, false, true},
  });
  return kViews;
}

}  // namespace gpumuster::views
