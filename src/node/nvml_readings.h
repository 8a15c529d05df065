#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "model/readings.h"

// A card's readings from NVML, and their way from the child to its parent.
namespace gpumuster::node {

class Library;

Readings askReadings(const Library& library, unsigned index);

void printReadings(unsigned index, const Readings& readings);
void printStartFailure(int code);

struct ChildReadings {
  /// By NVML's index.
  std::map<std::int64_t, Readings> cards;
  std::optional<std::int64_t> startFailure;
};

/// Other lines, and one that was cut short, are passed over.
ChildReadings parseChildReadings(std::string_view output);

}  // namespace gpumuster::node
