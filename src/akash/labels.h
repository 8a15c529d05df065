#pragma once

#include "akash/settings.h"
#include "labels/settings.h"

namespace gpumuster::akash {

/// The settings of all label families. The akash family adds the labels that a node should have, and removes those
/// that are known to be untrue, whoever wrote them. Besides Akash's own keys it touches only nvidia.com/gpu.present.
struct LabelSettings : labels::Settings {
  explicit LabelSettings(const labels::Options& options = {},
                         Shared<akash::Settings> akashSettings = std::make_shared<const akash::Settings>(),
                         Shared<nfd::Settings> nfdSettings = std::make_shared<const nfd::Settings>());

  /// Never null. To change it, make new LabelSettings.
  [[nodiscard]] const Shared<akash::Settings>& akash() const { return akash_; }

 private:
  Shared<akash::Settings> akash_;
};

}  // namespace gpumuster::akash
