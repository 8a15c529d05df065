#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/labels.h"

namespace gpumuster::node {

/// One file of features.d, in which other programs declare labels and features.
struct FeatureFile {
  Labels labels;
  Labels features;
  /// When the next of its entries expires.
  std::optional<WallTime> expires;
  /// The directives that changed nothing, each with its line.
  std::vector<std::string> warnings;

  static FeatureFile parse(std::string_view text, WallTime now);
};

}  // namespace gpumuster::node
