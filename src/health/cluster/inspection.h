#pragma once

#include <optional>
#include <string>
#include <vector>

#include "health/cluster/node_health.h"
#include "model/finding_code.h"

namespace gpumuster::health {

/// What nvidia-smi showed inside a container.
struct PodProbeResult {
  std::string namespaceName;
  std::string pod;
  std::string container;
  std::string node;
  /// Its other containers that ask for GPUs.
  std::vector<std::string> otherContainers;
  /// Null if it could not be run, or printed something else; `problem` then says which.
  std::optional<HealthSample> seen;
  std::string problem;
  /// What it printed, if that was not understood.
  std::string output;
};

/// What the ledger has given the container of one card.
struct Grant {
  /// Null if which one is not known.
  const ledger::CardAccount* card = nullptr;
  ledger::Scheme scheme = ledger::Scheme::Whole;
  ledger::Holder holder;
};

/// It points into the ledger.
struct Inspection {
  Verdict verdict = Verdict::Ok;
  std::vector<Grant> grants;
  std::vector<Finding> findings;
  std::vector<Unchecked> unchecked;
};

/// What inspect() reports beyond the health checks.
std::vector<FindingCode> inspectionCodes();

/// Compares the two, and judges the health of the cards. `node` is null if its ledger is not known, for `whyNoLedger`.
Inspection inspect(const PodProbeResult& probe, const ledger::NodeLedger* node, const std::string& whyNoLedger,
                   WallTime now);

}  // namespace gpumuster::health
