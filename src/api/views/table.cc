#include "api/view.h"
#include "base/listed.h"

namespace gpumuster::api {

// `--help`, the tools and the reference follow this order.
std::span<const View> allViews() {
  static const std::vector<View> kViews{
      // clang-format off
      LISTED(View, statusView),
      LISTED(View, nodesView),
      LISTED(View, gpusView),
      LISTED(View, podsView),
      LISTED(View, jobsView),
      LISTED(View, queuesView),
      LISTED(View, modelsView),
      LISTED(View, usageView),
      LISTED(View, historyView),
      LISTED(View, idleView),
      LISTED(View, topView),
      LISTED(View, strandedView),
      LISTED(View, pendingView),
      LISTED(View, findingsView),
      LISTED(View, healthView),
      LISTED(View, auditView),
      LISTED(View, incidentsView),
      LISTED(View, evidenceView),
      LISTED(View, repairsView),
      LISTED(View, repairPlanView),
      LISTED(View, utilizationView),
      LISTED(View, mapView),
      LISTED(View, whyNodeView),
      LISTED(View, whyPodView),
      LISTED(View, fitView),
      LISTED(View, planDrainView),
      LISTED(View, planRoomView),
      LISTED(View, planRoomForFileView),
      LISTED(View, inspectView),
      // clang-format on
  };
  return kViews;
}

}  // namespace gpumuster::api
