#include "model/health_record.h"

#include <algorithm>

#include "base/json.h"
#include "base/json_reader.h"
#include "base/text.h"

namespace gpumuster {
namespace {

constexpr std::size_t kMaxRecordedFailures = 128;

Failure readFailure(json::Value item) {
  Failure failure;
  item.fields([&](std::string_view key, json::Value value) {
    if (key == "code") failure.code = printable(value.text(), kMaxReportText);
    if (key == "uuid") failure.card.uuid = printable(value.text(), kMaxReportText);
    if (key == "pciAddress") failure.card.pciAddress = printable(value.text(), kMaxReportText);
    if (key == "since") failure.since = value.timestamp();
    if (key == "gone") failure.isGone = value.boolean();
  });
  return failure;
}

Json failureJson(const Failure& failure) {
  Json item = {{"code", failure.code}};
  if (!failure.card.uuid.empty()) item["uuid"] = failure.card.uuid;
  if (!failure.card.pciAddress.empty()) item["pciAddress"] = failure.card.pciAddress;
  if (failure.since) item["since"] = formatTimestamp(*failure.since);
  if (failure.isGone) item["gone"] = true;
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
  const auto add = [&](const Fault& fault, const CardId& card) {
    const bool isGone = report.pci && !card.pciAddress.empty() && deviceOf(card) == nullptr;
    if (failures.size() < kMaxRecordedFailures) failures.push_back({fault.code, card, fault.since, isGone});
  };
  for (const Fault& fault : report.health->diagnosis.faults) {
    if (fault.severity != Severity::Failed) continue;
    const std::size_t before = failures.size();
    for (const CardId& card : fault.allCards ? std::span(report.health->roster) : std::span<const CardId>()) {
      const PciDevice* device = deviceOf(card);
      if (device == nullptr || (device->vendorId == kNvidiaVendorId && !device->isPassedThrough())) add(fault, card);
    }
    if (failures.size() == before) add(fault, fault.card);
  }
  return failures;
}

std::vector<Failure> lastKnownFailures(const NodeState& state) {
  if (const NodeReport* report = state.report(); report != nullptr && report->health) return {};
  return state.deletedReport ? failuresIn(*state.deletedReport) : readHealthRecord(*state.node).failures;
}

}  // namespace gpumuster
