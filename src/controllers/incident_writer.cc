#include "controllers/incident_writer.h"

#include <algorithm>

#include "base/text.h"
#include "kube/collection.h"
#include "repair/incidents.h"

namespace gpumuster::controllers {

void IncidentWriter::tellPods(const CardHistory& history, const CardIncident& incident, const NodeState& state) const {
  const std::string card = CardId{history.uuid, incident.pciAddress}.name();
  for (const auto& pod : state.pods) {
    const std::string key = objectKey(pod->namespaceName, pod->name);
    const bool isCertain = isAmong(incident.pods, key);
    if (!pod->devices || (!isCertain && !isAmong(incident.possiblePods, key))) continue;
    const std::string subject =
        card.empty() ? "its node" : fmt::format("{}, which it {},", card, isCertain ? "holds" : "may hold");
    events_.add({{kindOf<Pod>(), pod->namespaceName, pod->name, pod->devices->uid},
                 "Diagnose",
                 incident.severity == Severity::Failed ? "GPUFailed" : "GPUFault",
                 fmt::format("{} has had a fault on {}: {}. See 'gpumuster incidents {}'", subject, incident.node,
                             incident.summary, key),
                 true,
                 formatTimestamp(incident.began)});
  }
}

Result<Duration> IncidentWriter::record(const std::string& node, const ledger::NodeLedger* ledger,
                                        const RepairInputs& inputs, const std::stop_token& stop) const {
  const WallTime now = context_.api.serverTime(context_.clock);
  Result<Duration> outcome = kUntilWoken;
  for (const CardHistory& history : ledger != nullptr ? repair::changedHistories(*ledger, inputs, now)
                                                      : repair::changedHistories(node, inputs, now)) {
    const auto reply = context_.api.call(kube::writeRecord(history), stop);
    // A conflict means that the watch is about to bring a newer version.
    if (outcome) outcome = 1s;
    if (!reply && reply.error().kind != ErrorKind::Conflict)
      outcome = kube::Collection::of(kindOf<CardHistory>()).explain(reply.error()).in("cannot record an incident");
    if (!reply || ledger == nullptr) continue;
    const auto before = inputs.histories.find(history.name);
    for (CardIncident incident : history.incidents) {
      for (const CardIncident& told :
           before == inputs.histories.end() ? std::span<const CardIncident>() : before->second->incidents) {
        if (told.began != incident.began || told.code != incident.code) continue;
        std::erase_if(incident.pods, [&](const std::string& pod) { return isAmong(told.pods, pod); });
        std::erase_if(incident.possiblePods, [&](const std::string& pod) { return isAmong(told.possiblePods, pod); });
      }
      tellPods(history, incident, *ledger->state);
    }
  }
  return outcome;
}

Result<> IncidentWriter::deleteExpired(const std::stop_token& stop) const {
  const Shared<RepairInputs> inputs = context_.fleet.repairInputs();
  for (const auto& [name, history] : inputs->histories) {
    if (!repair::hasExpired(*history, context_.api.serverTime(context_.clock))) continue;
    const auto reply = context_.api.call(kube::deleteRecord(*history), stop);
    if (!reply && reply.error().kind != ErrorKind::Conflict && reply.error().kind != ErrorKind::NotFound)
      return reply.error();
  }
  return {};
}

}  // namespace gpumuster::controllers
