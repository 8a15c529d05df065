#include "node/features/collector.h"

namespace gpumuster::node {
namespace {

constexpr std::size_t kMaxWarnings = 20;

}  // namespace

Collector::Collector(const HostRoot& hostRoot)
    : root(hostRoot), hasSysfs(!root.list("sys").value_or(std::vector<std::string>()).empty()) {}

void Collector::putJson(const std::string& name, std::string_view json) {
  if (json.size() <= kMaxUnpackedBytes) return section.items.push_back(StoredFeature::compact(name, json));
  markUnread(name);
  warn(name + " is larger than 4 MiB, and is left out");
}

void Collector::warn(std::string_view message) {
  if (section.warnings.size() < kMaxWarnings) section.warnings.push_back(reportText(message));
}

std::optional<std::vector<std::string>> Collector::list(const std::string& feature, std::string_view directory) {
  if (auto names = root.list(directory)) return std::move(*names);
  markUnread(feature);
  return std::nullopt;
}

std::optional<std::vector<std::string>> Collector::listOptional(const std::string& feature,
                                                                std::string_view directory) {
  if (hasSysfs && root.lacks(directory)) return std::vector<std::string>();
  return list(feature, directory);
}

Labels Collector::attributes(const std::string& directory, std::initializer_list<std::string_view> files) const {
  Labels found;
  for (const auto file : files) {
    if (const auto text = root.read(fmt::format("{}/{}", directory, file))) found.emplace(file, reportText(*text));
  }
  return found;
}

}  // namespace gpumuster::node
