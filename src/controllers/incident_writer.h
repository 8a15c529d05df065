#pragma once

#include "controllers/context.h"
#include "ledger/node_ledger.h"

namespace gpumuster::controllers {

/// Writes the cards' histories, and tells the pods of each new incident. Thread-safe.
class IncidentWriter {
 public:
  IncidentWriter(ControllerContext context, EventQueue& events) : context_(std::move(context)), events_(events) {}

  /// `ledger` is null if the node no longer exists. It gives the time until it should be called again.
  Result<Duration> record(const std::string& node, const ledger::NodeLedger* ledger, const RepairInputs& inputs,
                          const std::stop_token& stop) const;
  Result<> deleteExpired(const std::stop_token& stop) const;

 private:
  void tellPods(const CardHistory& history, const CardIncident& incident, const NodeState& state) const;

  const ControllerContext context_;
  EventQueue& events_;
};

}  // namespace gpumuster::controllers
