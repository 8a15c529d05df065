#include "model/health_record.h"

#include <algorithm>

#include "base/json.h"
#include "base/json_reader.h"
#include "base/text.h"

namespace gpumuster {
namespace {

constexpr std::size_t kMaxRecordedFailures = 128;

Incident readLogged(json::Value item) {
  const auto number = [](json::Value value) { return std::clamp<std::int64_t>(value.integer(), 0, kMaxReportNumber); };
  Incident incident;
  item.fields([&](std::string_view key, json::Value value) {
    if (key == "kind") incident.kind = printable(value.text(), kMaxReportText);
    if (key == "code") incident.code = number(value);
    if (key == "fatal") incident.fatal = value.boolean();
    if (key == "uuid") incident.device.uuid = printable(value.text(), kMaxReportText);
    if (key == "pciAddress") incident.device.pciAddress = printable(value.text(), kMaxReportText);
    if (key == "detail") incident.detail = number(value);
  });
  return incident;
}

void addCardJson(const CardId& card, Json& item) {
  if (!card.uuid.empty()) item["uuid"] = card.uuid;
  if (!card.pciAddress.empty()) item["pciAddress"] = card.pciAddress;
}

Json loggedJson(const Incident& incident) {
  Json item = {{"kind", incident.kind}, {"code", incident.code}};
  if (incident.fatal) item["fatal"] = true;
  addCardJson(incident.device, item);
  if (incident.detail) item["detail"] = *incident.detail;
  return item;
}

// With only what tells one message from another.
std::optional<Incident> incidentBehind(const Finding& finding, const LogDigest& log) {
  const auto found = std::ranges::find_if(log.incidents, [&](const Incident& one) {
    return finding.latched && one.clearedBy.empty() && finding.since == one.bursts.back() &&
           (finding.card.empty() || finding.card.matches(one.device)) &&
           (finding.xid || finding.sxid ? finding.xid == one.code || finding.sxid == one.code
                                        : finding.code == one.kind);
  });
  if (found == log.incidents.end()) return std::nullopt;
  return Incident{found->kind, found->code, found->fatal, found->device, found->detail};
}

Failure readFailure(json::Value item) {
  Failure failure;
  item.fields([&](std::string_view key, json::Value value) {
    if (key == "code") failure.code = printable(value.text(), kMaxReportText);
    if (key == "uuid") failure.card.uuid = printable(value.text(), kMaxReportText);
    if (key == "pciAddress") failure.card.pciAddress = printable(value.text(), kMaxReportText);
    if (key == "since") failure.since = value.timestamp();
    if (key == "gone") failure.isGone = value.boolean();
    if (key == "logged") failure.logged = readLogged(value);
    if (key == "bootId") failure.bootId = printable(value.text(), kMaxReportText);
  });
  return failure;
}

Json failureJson(const Failure& failure) {
  Json item = {{"code", failure.code}};
  addCardJson(failure.card, item);
  if (failure.since) item["since"] = formatTimestamp(*failure.since);
  if (failure.isGone) item["gone"] = true;
  if (failure.logged) item["logged"] = loggedJson(*failure.logged);
  if (!failure.bootId.empty()) item["bootId"] = failure.bootId;
  return item;
}

}  // namespace

HealthRecord readHealthRecord(const Node& node) {
  HealthRecord record;
  const auto text = labelValue(node.annotations, kHealthRecordAnnotation);
  if (text.empty()) return record;
  const auto readItem = [&](json::Value item) {
    if (record.failures.size() < kMaxRecordedFailures) record.failures.push_back(readFailure(item));
  };
  const auto parsed = json::read(text, [&](json::Value root) {
    root.fields([&](std::string_view key, json::Value value) {
      if (key == "conditionWriter") record.conditionWriter = value.text();
      if (key == "taintWriter") record.taintWriter = value.text();
      if (key == "failures") value.items(readItem);
    });
  });
  for (std::string* writer : {&record.conditionWriter, &record.taintWriter}) {
    if (!isDnsSubdomain(*writer)) writer->clear();
  }
  return parsed ? record : HealthRecord();
}

std::string encodeHealthRecord(const HealthRecord& record) {
  Json object;
  if (!record.conditionWriter.empty()) object["conditionWriter"] = record.conditionWriter;
  if (!record.taintWriter.empty()) object["taintWriter"] = record.taintWriter;
  if (!record.failures.empty()) object["failures"] = jsonArray(record.failures, failureJson);
  return object.is_null() ? "" : toJsonText(object);
}

std::vector<Failure> failuresIn(const NodeReport& report) {
  std::vector<Failure> failures;
  if (!report.health) return failures;
  const auto deviceOf = [&](const CardId& card) { return report.pci ? report.pci->find(card.pciAddress) : nullptr; };
  const auto add = [&](const Finding& finding, const CardId& card) {
    const bool isGone = report.pci && !card.pciAddress.empty() && deviceOf(card) == nullptr;
    const auto logged = incidentBehind(finding, report.health->log);
    if (failures.size() < kMaxRecordedFailures)
      failures.push_back({finding.code, card, finding.since, isGone, logged, logged ? report.health->log.bootId : ""});
  };
  for (const Finding& finding : report.health->diagnosis.findings) {
    if (finding.severity != Severity::Failed) continue;
    const std::size_t before = failures.size();
    for (const CardId& card : finding.allCards ? std::span(report.health->expectedGpus) : std::span<const CardId>()) {
      const PciDevice* device = deviceOf(card);
      if (device == nullptr || (device->vendorId == kNvidiaVendorId && !device->isPassedThrough())) add(finding, card);
    }
    if (failures.size() == before) add(finding, finding.card);
  }
  return failures;
}

std::vector<Failure> lastKnownFailures(const NodeState& state) {
  if (const NodeReport* report = state.report(); report != nullptr && report->health) return {};
  return state.deletedReport ? failuresIn(*state.deletedReport) : readHealthRecord(*state.node).failures;
}

}  // namespace gpumuster
