#include <algorithm>

#include "audit/checks.h"
#include "base/text.h"

namespace gpumuster::audit {

void checkReports(const Subject& subject, Report& report) {
  for (const auto& state : subject.fleet.nodes) {
    if (!state->stored) continue;
    const std::string& name = state->node->name;
    const auto add = [&](const char* summary, std::string evidence) {
      report.findings.push_back({.code = "report-stale",
                                 .node = name,
                                 .summary = summary,
                                 .evidence = {std::move(evidence)},
                                 .action = "check that gpumuster-node runs there, and read its log"});
    };
    if (const auto fault = triage::clockFault(*state, subject.now)) {
      report.findings.push_back(triage::findingOf(*fault, name, nullptr, nullptr));
      report.findings.back().severity = Severity::Warning;
    }
    if (!state->stored->error.empty()) {
      add("its NodeReport is malformed", state->stored->error);
    } else if (state->report() == nullptr) {
      add("its NodeReport is of an earlier node of that name", "the report's owner is not this Node");
    } else if (state->heartbeat && state->heartbeat->isFromTheFuture(subject.now)) {
      add("its NodeReport is stale", "its heartbeat is dated " + formatTimestamp(state->heartbeat->renewed));
    } else if (state->heartbeat && state->heartbeat->isStale(subject.now)) {
      add("its NodeReport is stale", fmt::format("last heard from {} ago, and good for {}",
                                                 formatDuration(subject.now - state->heartbeat->renewed),
                                                 formatDuration(state->heartbeat->validFor)));
    } else if (!state->heartbeat && state->stored->created) {
      triage::addOpenCheck(report.unchecked, {"report-age", "its heartbeat Lease is not among the sources"}, name);
    }
  }
}

// Different models often need different drivers, so only nodes of one model are compared.
void checkDrivers(const Subject& subject, Report& report) {
  std::map<std::string, std::map<std::string, std::vector<std::string>>> nodesByVersion;
  for (const auto& node : subject.ledger.nodes) {
    const auto card =
        std::ranges::find_if(node->cards, [](const auto& one) { return !one.card.driverVersion.empty(); });
    if (card == node->cards.end() || isInFlux(node->node())) continue;
    const std::string& version = card->card.driverVersion;
    nodesByVersion[card->card.model.name][version].push_back(node->node().name);
    const auto labelled = labelValue(node->node().labels, "nvidia.com/cuda.driver-version.full");
    if (labelled.empty() || labelled == version) continue;
    report.findings.push_back(
        {.code = "driver-skew",
         .node = node->node().name,
         .summary = "its label names another driver than the one that runs",
         .evidence = {"NVML: " + version, fmt::format("nvidia.com/cuda.driver-version.full: {}", labelled)},
         .action = "restart GPU Feature Discovery on the node"});
  }
  for (const auto& [model, versions] : nodesByVersion) {
    const auto usual =
        std::ranges::max_element(versions, {}, [](const auto& one) { return std::pair(one.second.size(), one.first); });
    for (const auto& [version, nodes] : versions) {
      for (const std::string& node : version == usual->first ? std::span<const std::string>() : std::span(nodes)) {
        report.findings.push_back(
            {.code = "driver-skew",
             .node = node,
             .summary = fmt::format("its driver differs from that of most {} nodes", model),
             .evidence = {"here: " + version, fmt::format("{}: {}", nameSome(usual->second), usual->first)},
             .action = "finish the upgrade, so that a workload meets the same driver wherever it lands"});
      }
    }
  }
}

}  // namespace gpumuster::audit
