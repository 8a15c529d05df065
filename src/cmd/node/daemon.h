#pragma once

#include <string>

#include "cmd/node/publisher.h"
#include "net/url.h"
#include "node/scanner.h"

namespace gpumuster::cmd {

struct NodeDaemonOptions {
  std::string kubeconfig;
  std::string context;
  node::ScanOptions scan;
  PublisherOptions publisher;
  /// Nothing is served if the host is empty.
  net::Address httpAddress;
  bool exportsDcgmNames = false;
  RepairLevel repair = RepairLevel::Off;
};

/// Runs until SIGTERM or SIGINT. It fails only at the start, and never because of the cluster or the hardware.
Result<> runNodeDaemon(const NodeDaemonOptions& options);

}  // namespace gpumuster::cmd
