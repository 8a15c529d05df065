#pragma once

#include <span>
#include <string>
#include <vector>

#include "health/limits.h"
#include "model/readings.h"

namespace gpumuster::health {

/// NVML's return codes, as Gauge::DriverError holds them.
constexpr int kErrorCorruptInforom = 14;
constexpr int kErrorLost = 15;
constexpr int kErrorResetRequired = 16;
constexpr int kErrorUnknown = 999;

/// What one look at a card shows. `neighbours` are all the cards that the same witness saw on the machine.
std::vector<Fault> cardFaults(const CardSample& sample, std::span<const CardSample> neighbours, const Limits& limits);

/// "software power cap" and so on, for each bit that is set.
std::vector<std::string> clockReasonNames(double mask);

}  // namespace gpumuster::health
