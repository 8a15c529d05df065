#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/readings.h"

// Other tools' output as health samples. Each reader gives null for text that is not of its kind, and an error for text
// of its kind that cannot be used.
namespace gpumuster::health {

using HealthSamples = std::vector<HealthSample>;
using Capture = Result<std::optional<HealthSamples>>;

/// Of one machine.
constexpr std::size_t kMaxCards = 256;

/// Any of the kinds below, known by its content.
Capture readCapture(std::string_view text);

/// `nvidia-smi -q`, as XML or text, and `nvidia-smi nvlink -s`; also what it says when it cannot run.
Capture readNvidiaSmi(std::string_view text);
/// `rocm-smi --json`.
Capture readRocmSmi(std::string_view text);
/// A scrape of dcgm-exporter or AMD's exporter, or a saved answer of Prometheus.
Capture readExporter(std::string_view text);
/// `ibstat` and `ibstatus`.
Capture readIbstat(std::string_view text);
/// /dev/kmsg, dmesg, the journal, syslog and Fabric Manager's log; one sample for each host that is named.
Capture readKernelLog(std::string_view text);

}  // namespace gpumuster::health
