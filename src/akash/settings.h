#pragma once

#include <optional>
#include <string>

#include "akash/config.h"
#include "gpus/catalog.h"

namespace gpumuster::akash {

/// The operator's choices: with a Fleet, all that labels and the inventory depend on.
struct Settings {
  Catalog catalog = Catalog::builtIn();
  /// The operator named a catalog that has not been read yet, so the cards' names are not known for sure.
  bool catalogPending = false;
  /// Without one, no storage is offered and the storage labels are left as they are.
  std::optional<Config> config;
  bool offerUncatalogued = false;
  /// A lease is pinned to its model's label, so whoever writes the labels must offer only cards that get one.
  bool writesLabels = false;

  [[nodiscard]] bool excludes(const std::string& node) const { return config && config->excludesNode(node); }
};

}  // namespace gpumuster::akash
