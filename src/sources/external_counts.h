#pragma once

#include <string>
#include <vector>

#include "health/parsers/series.h"
#include "sources/data_sources.h"

namespace gpumuster::sources {

/// What programs outside the API server say, for the audit to compare.
struct ExternalCounts {
  std::optional<akash::Inventory> inventory;
  /// Volcano's and HAMi's, never gpumuster's own under their names.
  std::vector<health::Series> gauges;
  /// The servers that were named, and could not be read.
  std::vector<Unchecked> unread;
  /// What was read, and could not be used.
  std::vector<Unchecked> passedOver;
};

/// Each is a URL or a file.
struct ExternalCountOptions {
  std::string akash;
  std::vector<std::string> metrics;
};

/// Those of the flags, the data sources' files and its Prometheus. Only a file that cannot be used is an error.
Result<ExternalCounts> readExternalCounts(const ExternalCountOptions& options, DataSources& dataSources);

}  // namespace gpumuster::sources
