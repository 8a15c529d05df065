#pragma once

#include <map>
#include <string>

#include "controllers/context.h"

namespace gpumuster::controllers {

/// Deletes the NodeFeatures of nodes that no longer exist.
class FeatureCollector {
 public:
  /// A NodeFeature may come a moment before its Node does.
  static constexpr Duration kGrace = 5s;

  explicit FeatureCollector(ControllerContext context) : context_(std::move(context)) {}

  Duration step(const std::stop_token& stop);

 private:
  Result<> collect(const NodeFeature& orphan, const std::stop_token& stop);

  const ControllerContext context_;
  /// By UID: when each orphan may be deleted.
  std::map<std::string, Instant> due_;
  Instant nextSample_;
};

}  // namespace gpumuster::controllers
