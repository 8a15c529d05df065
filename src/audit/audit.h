#pragma once

#include <string_view>
#include <vector>

#include "akash/settings.h"
#include "audit/opinions.h"
#include "triage/fleet_health.h"

// Where the parties that have an opinion on a node's GPUs disagree.
namespace gpumuster::audit {

/// All that is audited.
struct Subject {
  const Fleet& fleet;
  const ledger::Ledger& ledger;
  const akash::Settings& settings;
  const Opinions& opinions;
  WallTime now;
};

struct Report {
  triage::Verdict verdict = triage::Verdict::Ok;
  /// The worst first.
  std::vector<Finding> findings;
  std::vector<triage::OpenCheck> unchecked;

  /// Sorts the findings, makes their text harmless, and raises the verdict to theirs.
  void conclude();
};

/// With `only`, what concerns that node.
Report audit(const Subject& subject, std::string_view only = {});

}  // namespace gpumuster::audit
