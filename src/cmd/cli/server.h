#pragma once

#include <optional>
#include <string>

#include "api/http/authorizer.h"
#include "api/metrics/ledger_metrics.h"
#include "controllers/writers.h"
#include "labels/settings.h"
#include "net/url.h"
#include "sources/fleet_follower.h"
#include "sources/settings_loader.h"

namespace gpumuster::cmd {

struct ServerOptions {
  net::Address httpAddress{"127.0.0.1", 8080};
  net::Address grpcAddress{"127.0.0.1", 8081};
  /// Both or neither.
  std::string tlsCertificateFile;
  std::string tlsKeyFile;
  api::AuthorizerOptions authorizer;
  sources::FleetFollower::Timing timing;
  Duration akashResend = 10s;
  Duration cephRefresh = 30s;
  api::CompatMetrics compat;
  std::vector<std::string> historyLabels{"team", "project", "cost-center"};

  labels::Options labels;

  /// The rest is for the controller.
  bool writesLabels = false;
  controllers::HealthOptions health;
  controllers::RepairOptions repair;
  bool dryRun = false;
  std::string namespaceName;
  Duration leaseDuration = 15s;
};

/// `serve` and `controller`. Runs until SIGTERM or SIGINT; it fails only at the start, and never because of the
/// cluster.
Result<> runServer(ServerOptions options, const sources::SourceOptions& sources, sources::SettingsOptions settings);

}  // namespace gpumuster::cmd
