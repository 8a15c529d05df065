#include "audit/check.h"
#include "health/checks/clock_skew.h"

namespace gpumuster::audit {
namespace {

constexpr FindingCode kReportStale{.name = "report-stale",
                                   .when = "A node's report is stale, malformed, or of an earlier node of that name.",
                                   .action = "check that gpumuster-node runs there, and read its log"};

constexpr FindingCode kWrongClock{
    .name = "clock-skew",
    .when = "The node's clock is more than 30 s from the API server's, or its heartbeat is dated in the future."};

void checkReport(const Subject& subject, const ledger::NodeLedger& node, Report& report) {
  const NodeState& state = *node.state;
  const auto raise = [&](const char* summary, std::string evidence) {
    report.raise(kReportStale, {.node = node.node().name, .summary = summary, .evidence = {std::move(evidence)}});
  };
  if (auto skew = health::clockSkewFinding(state, subject.now)) {
    skew->node = node.node().name;
    report.raise(kWrongClock, std::move(*skew));
  }
  if (!state.stored->error.empty()) {
    raise("its NodeReport is malformed", state.stored->error);
  } else if (state.report() == nullptr) {
    raise("its NodeReport is of an earlier node of that name", "the report's owner is not this Node");
  } else if (state.heartbeat && state.heartbeat->isFromTheFuture(subject.now)) {
    raise("its NodeReport is stale", "its heartbeat is dated " + formatTimestamp(state.heartbeat->renewed));
  } else if (state.heartbeat && state.heartbeat->isStale(subject.now)) {
    raise("its NodeReport is stale", fmt::format("its last heartbeat was {} ago, and was valid for {}",
                                                 formatDuration(subject.now - state.heartbeat->renewed),
                                                 formatDuration(state.heartbeat->validFor)));
  }
}

// A report that never was in a cluster has no heartbeat to lack.
bool lacksHeartbeat(const ledger::NodeLedger& node) {
  const NodeState& state = *node.state;
  return state.stored->error.empty() && state.report() != nullptr && !state.heartbeat && state.stored->created;
}

}  // namespace

Check staleReportCheck() {
  return {.title = "Reports",
          .codes = {kReportStale, kWrongClock},
          .inputs = {{"report-age", "the daemon's heartbeat Lease",
                      [](const Subject&) -> std::string { return "its heartbeat Lease is not among the sources"; },
                      lacksHeartbeat}},
          .appliesTo = [](const ledger::NodeLedger& one) { return one.state->stored != nullptr; },
          .onNode = checkReport};
}

}  // namespace gpumuster::audit
