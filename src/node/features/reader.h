#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/report.h"
#include "nfd/config.h"
#include "node/host_root.h"

namespace gpumuster::node {

/// The nfd-worker.conf among the files of --nfd-config, or the defaults if there is none.
struct WorkerFile {
  nfd::WorkerConfig config;
  std::optional<Document> document;
  /// About all of the files.
  std::vector<std::string> warnings;

  static Result<WorkerFile> load(const std::vector<std::string>& paths);
};

struct FeatureReading {
  /// Null if the configuration forbids publishing.
  std::optional<FeatureSection> section;
  /// When a feature file's entry will make this reading untrue.
  std::optional<WallTime> expires;
};

/// Runs the configured sources. It reads the configuration anew each time, and keeps the last good one.
class FeatureReader {
 public:
  explicit FeatureReader(std::vector<std::string> configPaths) : configPaths_(std::move(configPaths)) {}

  FeatureReading read(const HostRoot& root, WallTime now);

 private:
  std::vector<std::string> configPaths_;
  std::optional<WorkerFile> worker_;
};

}  // namespace gpumuster::node
