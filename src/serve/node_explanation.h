#pragma once

#include <string>

#include "labels/labeller.h"
#include "sources/selection.h"
#include "views/format.h"

namespace gpumuster::serve {

/// Why a node has each of its labels. It reads what they depend on afresh, since few servers watch all of that.
class NodeExplanation {
 public:
  static Result<NodeExplanation> of(const std::string& node, const sources::Selection& selection,
                                    const host::ScanOptions& scan, labels::Settings settings);

  /// With no label, of them all.
  [[nodiscard]] std::string render(const std::string& label, views::Format format) const;

 private:
  Shared<Fleet> fleet_;
  Shared<NodeState> state_;
  labels::Plan plan_;
};

}  // namespace gpumuster::serve
