#pragma once

#include "ledger/ask.h"
#include "ledger/book.h"

namespace gpumuster::ledger {

/// What a pod's asks depend on besides the pod.
struct AskContext {
  const SharingConfig& config;
  /// For its ResourceClaims; may be null.
  const Fleet* fleet = nullptr;
};

/// All that the ledger knows of one scheme. Every scheme registers its cards before any enters its holders.
struct SchemeReader {
  void (*registerCards)(Book&);
  void (*enterHolders)(Book&);
  /// The pod has devices.
  void (*addAsks)(const Pod&, const AskContext&, Asks&);
};

extern const SchemeReader kVolcanoVgpuReader;
extern const SchemeReader kVolcanoGpushareReader;
extern const SchemeReader kHamiReader;
extern const SchemeReader kKaiReader;
extern const SchemeReader kDraReader;
/// It comes last, and takes what the others have not settled.
extern const SchemeReader kDevicePluginReader;

}  // namespace gpumuster::ledger
