#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "model/report.h"
#include "node/host_root.h"

namespace gpumuster::node {

/// What the feature sources read from, and write their findings to.
class Collector {
 public:
  explicit Collector(const HostRoot& hostRoot);

  void put(const std::string& name, const Feature& feature) { putJson(name, featureJson(feature)); }
  void putAttributes(const std::string& name, Labels attributes) { put(name, {.attributes = std::move(attributes)}); }
  /// For a feature that is too large to build as a map first.
  void putJson(const std::string& name, std::string_view json);
  /// The feature could not be read, or only in part: labels that came from it must stay.
  void markUnread(const std::string& name) { section.unread.push_back(name); }
  /// Something that the operator should put right.
  void warn(std::string_view message);

  /// The entries of a directory that every machine has. Without them the feature is unread.
  std::optional<std::vector<std::string>> list(const std::string& feature, std::string_view directory);
  /// The same for a directory that exists only with its hardware or driver.
  std::optional<std::vector<std::string>> listOptional(const std::string& feature, std::string_view directory);

  /// The attributes that the kernel is willing to give, each named after its file.
  [[nodiscard]] Labels attributes(const std::string& directory, std::initializer_list<std::string_view> files) const;

  const HostRoot& root;
  /// Without sysfs, a missing file says nothing about the machine.
  const bool hasSysfs;
  FeatureSection section;
};

inline std::string trueOrFalse(bool value) { return value ? "true" : "false"; }

}  // namespace gpumuster::node
