#pragma once

#include "audit/check.h"

// Where the systems that count or label a node's GPUs disagree.
namespace gpumuster::audit {

/// What the ledger and all checks find. The report is not concluded yet, so that more can be added to it.
/// `hasOtherGpus` says that something besides the ledger shows a GPU, so that there was something to audit.
Report runChecks(const Subject& subject, bool hasOtherGpus = false);

}  // namespace gpumuster::audit
