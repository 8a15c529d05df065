#include "api/incident_log.h"

#include <algorithm>

#include "base/text.h"
#include "health/checks/kernel_log.h"
#include "health/cluster/node_health.h"
#include "health/log_digest.h"
#include "health/log_line.h"
#include "kube/collection.h"
#include "repair/incidents.h"
#include "sources/past_xids.h"

namespace gpumuster::api {
namespace {

void addHistories(const ViewContext& context, IncidentLog& log) {
  const RepairInputs& inputs = *context.fleet->repairInputs;
  const auto add = [&](const CardHistory& history, FunctionRef<bool(const std::string&)> takesNode) {
    for (const CardIncident& incident : history.incidents) {
      if (takesNode(incident.node)) log.rows.push_back({incident, history.uuid, history.product, history.identity});
    }
  };
  std::set<std::pair<std::string, std::string>> replaced;
  for (const auto ledger = context.ledger(); const auto& node : ledger->nodes) {
    if (!repair::mayHaveIncidents(*node->state, inputs)) continue;
    for (const CardHistory& history : repair::changedHistories(*node, inputs, context.now)) {
      replaced.emplace(history.name, node->node().name);
      add(history, [&](const std::string& name) { return name == node->node().name; });
    }
  }
  std::vector<std::string> unread;
  for (const auto& entry : inputs.histories) {
    add(*entry.second, [&](const std::string& node) { return !replaced.contains({entry.first, node}); });
    if (!entry.second->error.empty()) unread.push_back(fmt::format("{} ({})", entry.first, entry.second->error));
  }
  if (!unread.empty())
    log.source.remarks.push_back(fmt::format("These CardHistories cannot be read: {}.", nameSome(unread)));
  log.hasGaps = !unread.empty();
}

// For a finding that no history has.
IncidentRow rowOf(const Finding& finding, const std::string& node, const CardId& card, WallTime began) {
  return {{.node = node,
           .pciAddress = card.pciAddress,
           .code = finding.code,
           .severity = finding.severity,
           .xid = finding.xid,
           .summary = finding.summary,
           .evidence = finding.evidence,
           .remedy = finding.remedy,
           .began = began,
           .pods = finding.pods,
           .possiblePods = finding.possiblePods},
          card.uuid};
}

// Saved logs of machines that are no nodes.
void addOtherHosts(const ViewContext& context, IncidentLog& log) {
  for (const auto& [name, external] : context.fleet->externalHealth->unmatchedHosts) {
    const health::NodeHealth host = health::assess(name, *external);
    for (const health::CardHealth& card : host.cards) log.exported.emplace_back(host.name, card.id);
    for (const Finding& finding : host.findings) {
      if (!repair::isIncident(finding)) continue;
      const auto since = finding.since && health::isDate(*finding.since) ? finding.since : std::nullopt;
      IncidentRow& row = log.rows.emplace_back(rowOf(finding, host.name, finding.card, since.value_or(context.now)));
      row.seen = since;
      if (finding.severity != Severity::Failed) row.ended = row.began;
    }
  }
}

std::string nodeOf(const sources::ExportedCard& card, const Fleet& fleet) {
  for (const std::string& name : card.hostNames) {
    if (fleet.node(name)) return name;
  }
  return card.hostNames.empty() ? "" : card.hostNames.front();
}

void addExported(const sources::PastXids& past, const Fleet& fleet, IncidentLog& log) {
  const std::size_t known = log.rows.size();
  for (const sources::ExportedCard& card : past.cards) {
    const std::string node = nodeOf(card, fleet);
    log.exported.emplace_back(node, card.id);
    for (const XidHolders& xid : card.xids) {
      const Finding finding = health::findingOfXid(xid.xid, card.id, xid.at);
      const auto isIt = [&](const IncidentRow& one) {
        return one.card().matches(card.id) && one.xid == xid.xid &&
               std::chrono::abs(one.began - xid.at) < health::kBurstLength;
      };
      if (!repair::isIncident(finding) || std::ranges::any_of(std::span(log.rows).first(known), isIt)) continue;
      IncidentRow& row = log.rows.emplace_back(rowOf(finding, node, card.id, xid.at));
      row.evidence = {fmt::format("the exporter's XID gauge changed to {}", xid.xid)};
      row.seen = row.ended = xid.at;
      row.endedBy = kEndUnknown;
      row.pods = xid.pods;
      row.possiblePods = xid.possiblePods;
    }
  }
}

Result<> askPrometheus(const ViewContext& context, std::optional<WallTime> since, IncidentLog& log,
                       const std::stop_token& stop) {
  std::vector<std::string>& remarks = log.source.remarks;
  const auto prometheus =
      context.prometheus && !context.fleet->takenAt ? context.prometheus(stop) : Error{ErrorKind::NotFound};
  if (!prometheus && (prometheus.error().kind == ErrorKind::NotFound || prometheus.error().kind == ErrorKind::Denied)) {
    remarks.emplace_back(
        "No controller records incidents, so those that are over may be missing. Run 'gpumuster controller' with its "
        "CRDs, or name dcgm-exporter's Prometheus with --prometheus.");
    return {};
  }
  if (!prometheus) return prometheus.error();
  const WallTime now = usage::roundDown(context.now, 1s);
  const usage::Period period{since.value_or(now - 7 * usage::kDay), now};
  const sources::PastXids past = TRY(sources::readPastXids(*prometheus, period, stop));
  addExported(past, *context.fleet, log);
  log.completeSince = past.since;
  if (!past.since) {
    remarks.push_back(
        fmt::format("No controller records incidents, and {} has no XID gauge of that time.", prometheus->origin()));
    return {};
  }
  remarks.push_back(
      fmt::format("No controller records incidents, so these are the XIDs that Prometheus has since {}. It shows no "
                  "other fault, no end, and no code that follows itself.",
                  secondText(*past.since)));
  const double hours = std::ceil(period.seconds() / 3600);
  if (past.coverage * hours + 1 < usage::Period{*past.since, now}.seconds() / 3600) {
    log.hasGaps = true;
    remarks.emplace_back("It has hours without samples.");
  }
  if (past.isCut) remarks.emplace_back("There are too many to read them all; give a later since.");
  log.hasGaps = log.hasGaps || past.isCut;
  return {};
}

}  // namespace

Result<IncidentLog> readIncidents(const ViewContext& context, std::optional<WallTime> since,
                                  const std::stop_token& stop) {
  IncidentLog log{context.source};
  addHistories(context, log);
  addOtherHosts(context, log);
  const RepairInputs& inputs = *context.fleet->repairInputs;
  const bool isUnlisted =
      inputs.unlisted.contains(kindOf<CardHistory>()) || inputs.unlisted.contains(kindOf<RepairBudget>());
  if (isUnlisted)
    log.source.remarks.emplace_back(
        "The records could not be listed, which takes the right to list cardhistories and repairbudgets of "
        "gpumuster.dev.");
  if (!isUnlisted && inputs.budget && inputs.budget->isKept(context.now)) {
    log.completeSince = inputs.budget->since;
  } else {
    TRY(askPrometheus(context, since, log, stop));
  }
  std::erase_if(log.rows, [&](const IncidentRow& one) { return one.ended && one.ended < since; });
  std::ranges::stable_sort(log.rows, std::greater(), &IncidentRow::began);
  return log;
}

Choices stepChoices() {
  return {"RepairStep",
          {kStepKinds.begin(), kStepKinds.end()},
          "A step of a repair. `evict` takes only the failed cards' pods, and `hold` leaves the node to a person."};
}

Record<IncidentRow> incidentRecord() {
  using Row = IncidentRow;
  const auto step = Record<RepairStep>("PastStep")
                        .field(
                            "step", [](const RepairStep& it) { return nameOf(it.kind); }, stepChoices())
                        .field("at", &RepairStep::at)
                        .field("detail", &RepairStep::detail)
                        .field("result", [](const RepairStep& it) { return known(it.result); });
  return Record<Row>("Incident", "One fault of one card, from its start to its end.")
      .field("node", &Row::node)
      .field(
          "gpu", [](const Row& it) { return known(it.card().name()); }, "It is null for a fault of the machine.")
      .field("pci_address", [](const Row& it) { return known(it.pciAddress); })
      .field("serial", [](const Row& it) { return known(it.identity.serial); })
      .field("code", &Row::code)
      .field("severity", [](const Row& it) { return severityName(it.severity); })
      .field("xid", &Row::xid)
      .field("summary", &Row::summary)
      .field("evidence", &Row::evidence)
      .field(
          "began", [](const Row& it) { return it.seen ? std::optional(it.began) : std::nullopt; },
          "It is null if the evidence has no time.")
      .field("began_by", &Row::began, "The same, or else when it was first seen.")
      .field(
          "ended", [](const Row& it) { return it.endedBy == kEndUnknown ? std::nullopt : it.ended; },
          "It is null while the failure stands, and if only Prometheus tells of it.")
      .field("ended_by", [](const Row& it) { return known(it.endedBy); })
      .field("pods", &Row::pods, "Those that held the card at that time, as namespace/name.")
      .field("possible_pods", &Row::possiblePods, "Those that may have.")
      .field("pods_may_be_missing", &Row::isLate, "It was recorded so late that some holders may have gone.")
      .field("remedy", [](const Row& it) { return it.remedy ? known(remedyName(*it.remedy)) : std::nullopt; })
      .list("steps", &Row::steps, step, "What repair did about it.");
}

std::string stepsText(const std::vector<RepairStep>& steps) {
  std::vector<std::string> names;
  for (const RepairStep& step : steps) {
    const std::string_view result = cut(step.result, ":").first;
    const bool isAmiss = result == kRequestFailed || result == kRequestDeclined || result == "timed out";
    names.push_back(isAmiss ? fmt::format("{} ({})", nameOf(step.kind), result) : std::string(nameOf(step.kind)));
  }
  return join(names, ", ");
}

}  // namespace gpumuster::api
