#pragma once

#include <stdexcept>
#include <string_view>

#include "akash/labels.h"
#include "api/query.h"
#include "api/view_context.h"
#include "cluster/snapshot.h"
#include "labels/labeller.h"

// What must hold of the results of more than one target.
namespace gpumuster::fuzz {

inline void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

/// Whether there is a value. An error must say something.
template <class T>
bool succeeded(const Result<T>& result) {
  require(result || !result.error().message.empty(), "an error has a message");
  return result.has_value();
}

/// Lines that are safe for a terminal.
void requirePlain(std::string_view text);
/// A reader gets from its JSON what the writer had.
void requireStorable(const NodeReport& report);
/// A report holds their diagnosis, and the views of health show it.
void requireJudged(const std::vector<HealthSample>& healthSamples);
/// Each view is JSON for programs, and plain text for people.
void requireViews(const api::ViewContext& context);
void requireView(std::string_view name, const Labels& arguments, const api::Backend& backend);
void requireAnswer(const api::Answer& answer);
/// Valid, and with no series twice.
void requireMetrics(const ledger::Ledger& ledger);
/// The API server would take the node's patch, and the records of ownership in it can be read again.
void requireLabels(const NodeState& state, const LabelInputs& inputs, const akash::LabelSettings& settings);

/// Of those objects, with the default settings.
api::ViewContext contextOf(const std::vector<Object>& objects, const cluster::SnapshotExtras& extras = {});
/// Of the seed objects/cluster.yaml.
const api::ViewContext& sampleContext();
akash::LabelSettings allFamilies();

}  // namespace gpumuster::fuzz
