#pragma once

#include <stdexcept>
#include <string_view>

#include "labels/labeller.h"
#include "sources/snapshot.h"
#include "views/roll_call.h"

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
void requireJudged(const std::vector<Testimony>& testimonies);
/// Each view is JSON for programs, and plain text for people.
void requireViews(const views::Picture& picture);
/// Valid, and with no series twice.
void requireMetrics(const ledger::Ledger& ledger);
/// The API server would take the node's patch, and the records of ownership in it can be read again.
void requireLabels(const NodeState& state, const LabelInputs& inputs, const labels::Settings& settings);

/// Of those objects, with the default settings.
views::Picture pictureOf(const std::vector<Object>& objects, const sources::SnapshotExtras& extras = {});
/// Of the seed objects/cluster.yaml.
const views::Picture& samplePicture();
labels::Settings allFamilies();

}  // namespace gpumuster::fuzz
