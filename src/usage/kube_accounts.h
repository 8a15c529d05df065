#pragma once

#include "usage/dcgm.h"

namespace gpumuster::usage {

/// By node: the card-seconds that its device plugins had withdrawn, while the node itself was not down.
using Withdrawals = std::map<std::string, double>;

/// Adds the cards and the holders as kube-state-metrics' requests show them. What a unit of a resource is worth follows
/// from the cards that dcgm-exporter lists. Pods that only that exporter knows are added too.
Withdrawals addKubeAccounts(const Readout& readout, const DcgmRecord& dcgm, Slice& slice);

/// Counts them as unavailable. The series do not say which cards they were, so those that dcgm-exporter has lost come
/// first, and then the others by the time in which they had no holder. The holders must have been placed by then.
void addWithdrawals(const Withdrawals& withdrawals, Slice& slice);

}  // namespace gpumuster::usage
