#include "audit/check.h"
#include "gpus/accounts.h"

namespace gpumuster::audit {
namespace {

constexpr FindingCode kNodeOvercommitted{
    .name = "card-overcommitted",
    .when = "A node's pods hold more GPUs than the kubelet's capacity.",
    .action = "see 'gpumuster health' for a card that has gone, and delete the pod that held it"};

// The ledger judges card by card, and a device plugin's holders are tied to none.
void compareHeldWithCapacity(const Subject& /*subject*/, const ledger::NodeLedger& node, Report& report) {
  const auto gpus = accountsOf(*node.state).gpu;
  if (gpus.capacity.isZero() || gpus.requested <= gpus.capacity) return;
  report.raise(kNodeOvercommitted, {.node = node.node().name,
                                    .summary = "its pods hold more GPUs than it has",
                                    .evidence = {"pods hold: " + gpus.requested.text(),
                                                 "the kubelet's capacity: " + gpus.capacity.text()}});
}

}  // namespace

Check overcommittedNodeCheck() {
  return {.title = "Overcommitted nodes", .codes = {kNodeOvercommitted}, .onNode = compareHeldWithCapacity};
}

}  // namespace gpumuster::audit
