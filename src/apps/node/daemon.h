#pragma once

#include <string>

#include "apps/node/publisher.h"
#include "host/scanner.h"
#include "net/url.h"

namespace gpumuster::apps {

struct NodeDaemonOptions {
  std::string kubeconfig;
  std::string context;
  host::ScanOptions scan;
  PublisherOptions publisher;
  /// Nothing is served if the host is empty.
  net::Address httpAddress;
  bool exportsDcgmNames = false;
};

/// Runs until SIGTERM or SIGINT. It fails only at the start, and never because of the cluster or the hardware.
Result<> runNodeDaemon(const NodeDaemonOptions& options);

}  // namespace gpumuster::apps
