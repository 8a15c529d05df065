#pragma once

#include <string>

#include "api/output/record.h"
#include "base/json.h"
#include "model/readings.h"

namespace gpumuster::api {

/// Its identity, load, memory, heat and power.
Record<CardSample> sampleRecord();

/// The same as cells, under kSampleHeader.
inline constexpr std::array kSampleHeader{"PCI ADDRESS", "UUID", "MODEL", "LOAD",
                                          "MEMORY",      "TEMP", "POWER", "CLOCKS HELD BY"};
std::vector<std::string> sampleCells(const CardSample& sample, bool isShort);

}  // namespace gpumuster::api
