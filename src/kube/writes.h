#pragma once

#include <map>
#include <optional>
#include <string>

#include "kube/api.h"
#include "model/node_patch.h"
#include "model/objects.h"
#include "model/repair_objects.h"
#include "model/report_json.h"

// The requests by which gpumuster changes a cluster, apart from leader election.
namespace gpumuster::kube {

/// Creates the node's report, owned by the Node, or replaces that version of it. It fails with Conflict if the report
/// has changed since, so that a write which arrives late cannot undo a newer one.
Call writeReport(const Node& node, const NodeReport& report, const ReportMetadata& replaced);

/// Answers with the report, and changes nothing: it is the dry run of a deletion. An admission policy can confine that
/// to a daemon's own report. It never sees a get, list or watch, and a patch's errors quote the object before it is
/// asked, so each of those rights would be the right to read every node's.
Call readOwnReport(const std::string& nodeName);
/// A daemon may only patch Leases, so this is the dry run of a patch that changes nothing.
Call readOwnHeartbeat(const Node& node, const std::string& namespaceName);

/// Creates or renews the Lease that says that the node's report was current at `now`.
Call applyHeartbeat(const Node& node, const std::string& namespaceName, WallTime now, Duration validFor);

/// Touches only what the patch names. It fails with Conflict unless the Node is still the version given, so a decision
/// made on an old copy, or by a deposed leader, changes nothing. Gives the patched Node.
///
/// Taints can only be written as a whole list, other parties' included, and a server that was restored from a backup
/// can give another state the same version. So they are read again first, and must be those of `node`.
Result<std::string> patchNode(Api& api, const Node& node, const NodePatch& patch, const std::stop_token& stop);

/// Sets the Node's kHealthCondition, or removes it if `condition` is empty, under that version. Other conditions stay.
Call patchHealthCondition(const Node& node, const Condition& condition, WallTime now,
                          const NodePatch::Entries& annotations = {});

/// Replaces the group's list of nodes, on the same condition.
Call patchGroupStatus(const FeatureGroup& group, const Names& nodes);

/// With a `uid`, a newer object of the same name is spared.
Call deleteObject(const ObjectReference& object);

/// Creates it, or replaces the version that it has.
Call writeRecord(const CardHistory& history);
Call writeRecord(const RepairBudget& budget);
/// Only that version of it.
Call deleteRecord(const CardHistory& history);

/// Fails with Throttled while a disruption budget forbids it. A newer pod of the same name is spared.
Call evictPod(const ObjectReference& pod);

struct Event {
  ObjectReference about;
  /// "Label", "Diagnose" or "Repair".
  std::string action;
  std::string reason;
  std::string note;
  bool isWarning = true;
  /// Tells apart occurrences that are otherwise equal.
  std::string occasion;
};

/// Its name follows from its content, so that saying it again fails with Conflict.
Call createEvent(const Event& event, WallTime now);

}  // namespace gpumuster::kube
