#pragma once

#include "audit/audit.h"

// The audit's parts. Each adds to the report.
namespace gpumuster::audit {

void checkCounts(const Subject& subject, Report& report);
void checkLabels(const Subject& subject, Report& report);
void checkWriters(const Subject& subject, Report& report);
void checkInventory(const Subject& subject, Report& report);
void checkStorage(const Subject& subject, Report& report);
void checkGauges(const Subject& subject, Report& report);
void checkHolders(const Subject& subject, Report& report);
void checkReports(const Subject& subject, Report& report);
void checkDrivers(const Subject& subject, Report& report);

/// While the GPU operator changes a node's driver or MIG layout, everything about it is in flux.
bool isInFlux(const Node& node);

/// A program that gpumuster replaces, known by its pod's name.
struct OldWriter {
  const Pod* pod;
  /// "akash", "nfd", "gfd" or "amd".
  std::string_view family;
};
std::vector<OldWriter> oldWriters(const Fleet& fleet);

}  // namespace gpumuster::audit
