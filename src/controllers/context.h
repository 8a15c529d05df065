#pragma once

#include <functional>
#include <string>

#include "base/log.h"
#include "cluster/live_fleet.h"
#include "controllers/problem_board.h"
#include "kube/api.h"
#include "labels/settings.h"

namespace gpumuster::controllers {

/// What each of the controller's writers works with.
struct ControllerContext {
  kube::Api& api;
  const Clock& clock;
  const cluster::LiveFleet& fleet;
  /// For failed requests.
  log::Problems& problems;
  ProblemBoard& board;
  std::function<labels::Settings()> settings;
  /// Whether this controller is the one to do that duty now; see DutyElection.
  std::function<bool(std::string_view duty)> holds;
  /// If set, changes go here as text, once each, instead of to the cluster.
  std::function<void(const std::string&)> dryRun;
  /// Whether a controller in that namespace does that duty.
  std::function<Result<bool>(const std::string& namespaceName, const std::string& duty, const std::stop_token&)>
      isHeldIn;

  [[nodiscard]] bool mayWrite(std::string_view duty) const { return holds(duty) && fleet.readiness(); }

  /// The settings, without the families that another replica writes or whose objects are not known just now. One
  /// missing permission thus costs one family, and nothing is removed for want of a list.
  [[nodiscard]] labels::Settings usableSettings() const {
    labels::Settings usable = settings();
    usable.nfdIsWaiting =
        usable.families.nfd && !(holds("nfd") && fleet.knows(labels::Families{.nfd = true}.neededKinds()));
    usable.daemonSetsAreUnknown = !fleet.knows({kindOf<DaemonSet>()});
    usable.families.akash = usable.families.akash && holds("akash");
    usable.families.amd = usable.families.amd && holds("amd");
    usable.families.nfd = usable.families.nfd && !usable.nfdIsWaiting;
    usable.families.gfd = usable.families.gfd && holds("gfd") &&
                          fleet.knows(labels::Families{.gfd = true}.neededKinds()) &&
                          !fleet.awaits(kindOf<ConfigMap>());
    return usable;
  }
};

}  // namespace gpumuster::controllers
