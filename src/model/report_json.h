#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "model/report.h"

namespace gpumuster {

constexpr std::string_view kReportApiVersion = "gpumuster.dev/v1alpha1";

/// What a report that replaces a stored one takes over from it.
struct ReportMetadata {
  std::string resourceVersion;
  Labels labels;
  Labels annotations;
};

/// The NodeReport object as JSON. With `nodeUid` the Node owns it, so that it goes when the Node does.
std::string encodeReportObject(const NodeReport& report, const std::string& nodeName, const std::string& nodeUid,
                               int indent = -1, const ReportMetadata& replaced = {});
/// Its `spec` alone, on one line.
std::string encodeReport(const NodeReport& report);

/// Reads and validates a `spec`. Unknown fields are ignored, so that versions can mix.
Result<NodeReport> decodeReport(std::string_view spec);

}  // namespace gpumuster
