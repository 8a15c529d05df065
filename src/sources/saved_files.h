#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "akash/inventory.h"
#include "base/error.h"
#include "model/objects.h"

namespace gpumuster::sources {

constexpr std::size_t kMaxSavedFileBytes = (std::size_t{1} << 32) - 1;

struct SavedObjects {
  std::vector<Object> objects;
  /// The objects that could not be decoded, each with its line.
  std::vector<std::string> skipped;
  std::vector<akash::Inventory> inventories;
};

/// Kubernetes objects in JSON or YAML: single objects, lists, or several of either. Kinds that gpumuster does not
/// read are passed over. Or else an Akash inventory as JSON.
Result<SavedObjects> parseSavedObjects(std::string_view text);

/// The path itself or, for a directory, each .json, .yaml and .yml file (gzipped or not) in it.
Result<std::vector<std::string>> filesAt(const std::string& path);

/// The objects in those files. "-" is standard input.
Result<SavedObjects> readSavedObjects(const std::string& path);

}  // namespace gpumuster::sources
