#pragma once

#include <string>
#include <vector>

#include "ledger/node_ledger.h"
#include "model/repair_objects.h"

// Keeping the cards' histories equal to what a node shows. Doing it twice changes nothing, and a history that was
// written from an old report is put right by the next.
namespace gpumuster::repair {

/// How many failures, and how many lesser events, a history keeps of one node; and how many incidents in all.
constexpr std::size_t kFailuresKept = 12;
constexpr std::size_t kEventsKept = 4;
constexpr std::size_t kIncidentsKept = 40;
/// How many histories one node can begin.
constexpr std::size_t kHistoriesOfNode = 128;
/// After its last incident has ended.
constexpr Duration kHistoryLife = 400 * 24h;

/// A failure, or an event that is not the application's own fault.
bool isIncident(const Finding& finding);
/// Whether anything could be recorded for the node. It takes no ledger.
bool mayHaveIncidents(const NodeState& state, const RepairInputs& inputs);

/// The histories that are to be written, or made.
std::vector<CardHistory> changedHistories(const ledger::NodeLedger& node, const RepairInputs& inputs, WallTime now);
/// The same for a node that no longer exists.
std::vector<CardHistory> changedHistories(const std::string& goneNode, const RepairInputs& inputs, WallTime now);
bool hasExpired(const CardHistory& history, WallTime now);

/// For a time that the node's daemon gave.
WallTime byServersClock(WallTime time, const NodeState& state);

}  // namespace gpumuster::repair
