#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "gpus/catalog.h"
#include "health/checks/maintenance.h"
#include "health/cluster/fleet_health.h"
#include "health/parsers/series.h"
#include "ledger/ledger.h"
#include "model/finding_code.h"

// What an audit check is. Each is a file in checks/, and a line in checks/table.cc.
namespace gpumuster::audit {

/// All that is audited.
struct Subject {
  const Fleet& fleet;
  const ledger::Ledger& ledger;
  const Catalog& catalog;
  WallTime now;
  /// Volcano's and HAMi's own gauges, never gpumuster's under their names.
  std::span<const health::Series> schedulerGauges;
  /// Whether a node is left without Akash's labels on purpose.
  std::function<bool(const std::string& node)> isExcluded = [](const std::string&) { return false; };
};

struct Report {
  health::Verdict verdict = health::Verdict::Ok;
  /// The worst first.
  std::vector<Finding> findings;
  std::vector<health::OpenCheck> unchecked;

  void raise(const FindingCode& code, Finding details) { findings.push_back(code.finding(std::move(details))); }
  /// Lists it under "Not checked". An empty node stands for the fleet.
  void leaveOpen(const Unchecked& check, const std::string& node = "") { addOpenCheck(unchecked, check, node); }
  /// Drops what concerns other nodes than `only`, if that is given. Then it sorts the findings, makes their text
  /// harmless, and raises the verdict to theirs.
  void conclude(std::string_view only = {});
};

/// Something that a check needs. Where it is missing, "Not checked" lists its name.
template <class Audited>
struct InputOf {
  std::string_view name;
  /// For the manual, as the end of "It needs".
  std::string_view description;
  /// What to say where it is missing. For an input of the whole fleet, empty text means that there is nothing to say.
  std::string (*reason)(const Audited&);
  /// Null for an input of the whole fleet.
  bool (*isMissingOn)(const ledger::NodeLedger&) = nullptr;
  /// The check does not run on a node that lacks it.
  bool isRequired = false;
};

/// `Audited` is a Subject, with whatever else one table's checks need. All functions are pure, and any may be null.
template <class Audited>
struct CheckOf {
  /// Its heading in the manual.
  std::string_view title;
  std::vector<FindingCode> codes;
  std::vector<InputOf<Audited>> inputs;
  /// Other nodes are passed over without a word.
  bool (*appliesTo)(const ledger::NodeLedger&) = nullptr;
  void (*onNode)(const Audited&, const ledger::NodeLedger&, Report&) = nullptr;
  void (*onFleet)(const Audited&, Report&) = nullptr;

  void run(const Audited& subject, Report& report) const {
    std::vector<Unchecked> gaps;
    for (const auto& input : inputs) {
      gaps.push_back({std::string(input.name), input.reason(subject)});
      if (input.isMissingOn == nullptr && !gaps.back().reason.empty()) report.leaveOpen(gaps.back());
    }
    for (const auto& node : subject.ledger.nodes) {
      if (appliesTo != nullptr && !appliesTo(*node)) continue;
      bool canRun = onNode != nullptr;
      for (std::size_t index = 0; index < inputs.size() && canRun; ++index) {
        if (inputs[index].isMissingOn == nullptr || !inputs[index].isMissingOn(*node)) continue;
        report.leaveOpen(gaps[index], node->node().name);
        canRun = !inputs[index].isRequired;
      }
      if (canRun) onNode(subject, *node, report);
    }
    if (onFleet != nullptr) onFleet(subject, report);
  }
};

using Check = CheckOf<Subject>;

std::span<const Check> allChecks();

/// It joined so lately that its driver, device plugin and labellers may still be starting.
bool isStarting(const Node& node, WallTime now);

using health::isInFlux;

}  // namespace gpumuster::audit
