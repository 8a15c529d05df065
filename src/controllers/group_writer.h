#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "controllers/context.h"
#include "labels/labeller.h"

namespace gpumuster::controllers {

/// Keeps each NodeFeatureGroup's status equal to the nodes that match it. A node that cannot be judged stays as listed.
class GroupWriter {
 public:
  explicit GroupWriter(ControllerContext context) : context_(std::move(context)) {}

  /// Looks at every group. It should be woken by any change, and itself keeps to one look a second.
  Duration step(const std::stop_token& stop);

 private:
  /// A node's verdicts, with the objects that they were made from.
  struct Judged {
    Shared<StoredReport> report;
    std::vector<Shared<NodeFeature>> features;
    std::vector<std::optional<bool>> memberships;
    std::vector<labels::Problem> problems;
  };

  void judge(const Fleet& fleet, const labels::Settings& settings);
  bool write(const FeatureGroup& group, const Names& members, const std::stop_token& stop);

  const ControllerContext context_;
  labels::Labeller labeller_;
  std::map<std::string, Judged> judged_;
  Shared<LabelInputs> inputs_;
  Shared<nfd::Settings> settings_;
  Instant nextSample_;
};

}  // namespace gpumuster::controllers
