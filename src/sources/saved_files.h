#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "akash/inventory.h"
#include "base/error.h"
#include "cluster/snapshot.h"

namespace gpumuster::sources {

constexpr std::size_t kMaxSavedFileBytes = (std::size_t{1} << 32) - 1;

struct SavedObjects {
  std::vector<Object> objects;
  /// The objects that could not be decoded, each with its line.
  std::vector<std::string> skipped;
  std::vector<akash::Inventory> inventories;
  std::vector<HealthSample> captures;
  /// The name and text of each scrape that has a sharing scheduler's gauges.
  std::vector<std::pair<std::string, std::string>> schedulerScrapes;
  std::optional<cluster::SnapshotExtras> snapshot;
};

/// Kubernetes objects in JSON or YAML: single objects, lists, or several of either. Kinds that gpumuster does not
/// read are passed over. Or else an Akash inventory as JSON, or a capture of another tool.
Result<SavedObjects> parseSavedObjects(std::string_view text, cluster::Recorder* recorder = nullptr);

/// Whether the file holds one whole snapshot, of any version, and nothing else.
Result<bool> isSnapshotFile(const std::string& path);

/// The path itself or, for a directory, each .json, .yaml and .yml file (gzipped or not) in it. With
/// `withCaptures`, also each .txt, .log, .xml and .prom file.
Result<std::vector<std::string>> filesAt(const std::string& path, bool withCaptures = false);

/// The objects in those files. "-" is standard input. A directory's text files are passed over unless they are
/// captures.
Result<SavedObjects> readSavedObjects(const std::string& path, cluster::Recorder* recorder = nullptr);

}  // namespace gpumuster::sources
