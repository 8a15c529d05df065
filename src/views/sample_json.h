#pragma once

#include <string>

#include "base/json.h"
#include "model/readings.h"

namespace gpumuster::views {

/// Its identity, load, memory, heat and power.
Json sampleJson(const CardSample& sample);

/// The same as cells, under kSampleHeader.
constexpr std::array kSampleHeader{"PCI ADDRESS", "UUID", "MODEL", "LOAD", "MEMORY", "TEMP", "POWER", "CLOCKS HELD BY"};
std::vector<std::string> sampleCells(const CardSample& sample, bool isShort);

}  // namespace gpumuster::views
