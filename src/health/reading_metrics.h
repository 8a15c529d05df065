#pragma once

#include <span>
#include <string>

#include "base/metrics.h"
#include "model/readings.h"
#include "model/report.h"

namespace gpumuster::health {

/// One machine's readings as gpumuster_card_*, and with `asDcgm` also under dcgm-exporter's names and labels.
void writeReadingMetrics(const std::string& node, const NodeReport& report, std::span<const CardSample> cards,
                         bool asDcgm, MetricsText& text);

}  // namespace gpumuster::health
