#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/intern.h"
#include "base/json_reader.h"
#include "base/symbol.h"
#include "model/labels.h"

// Features as Node Feature Discovery defines them, and the compact form in which they are stored.
namespace gpumuster {

/// The most that one feature or document may unpack to.
constexpr std::size_t kMaxUnpackedBytes = 4 << 20;

using Names = std::set<std::string, std::less<>>;

/// One name, such as cpu.cpuid, may exist in several of the three kinds.
struct Feature {
  std::optional<Names> flags;
  std::optional<Labels> attributes;
  std::optional<std::vector<Labels>> instances;

  /// Flags are united, later attributes win, and instances are appended.
  void merge(Feature later);
  bool operator==(const Feature&) const = default;
};

using Features = std::map<std::string, Feature, std::less<>>;

/// A feature as text, which takes a tenth of the memory and is shared between nodes. Exactly one form is set.
struct StoredFeature {
  Symbol name;
  /// {"flags": [...], "attributes": {...}, "instances": [{...}]}, always spelled the same for the same feature.
  SharedText json;
  /// The same, through compressText().
  SharedText gzip;

  static StoredFeature of(std::string_view name, const Feature& feature);
  /// For a report: compressed if that is worth it. `json` must be valid.
  static StoredFeature compact(std::string_view name, std::string_view json);

  [[nodiscard]] Result<Feature> unpack() const;
  bool operator==(const StoredFeature&) const = default;
};

/// A file that a node passes on for the controller to interpret.
struct Document {
  std::string name;
  /// Through compressText().
  SharedText gzip;

  bool operator==(const Document&) const = default;
};

/// gzip, then base64.
SharedText compressText(std::string_view text);
Result<std::string> expandText(std::string_view compressed);

std::string featureJson(const Feature& feature);
/// Reads one member of that JSON into `feature`.
void readFeatureMember(std::string_view key, json::Value value, Feature& feature);

/// Reads the `spec.features` of a NodeFeature.
Features readNodeFeatures(json::Value features);

Labels readLabels(json::Value map);

}  // namespace gpumuster
