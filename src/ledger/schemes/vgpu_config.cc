#include "ledger/schemes/vgpu_config.h"

#include <algorithm>

#include "base/text.h"
#include "base/yaml.h"
#include "ledger/finding_codes.h"

namespace gpumuster::ledger {
namespace {

constexpr std::string_view kConfigKey = "device-config.yaml";
/// A position is a bit of a 64-bit set.
constexpr std::int64_t kMaxInstances = 64;

struct InstanceRun {
  std::size_t count;
  const char* profile;
  std::int64_t mebibytes;
};

MigModels numberedGroups(std::vector<std::string> models, const std::vector<std::vector<InstanceRun>>& groups) {
  MigModels entry{std::move(models)};
  for (const auto& runs : groups) {
    MigGeometry geometry{fmt::format("group{}", entry.geometries.size() + 1)};
    for (const auto& run : runs)
      geometry.instances.insert(geometry.instances.end(), run.count, {run.profile, run.mebibytes});
    entry.geometries.push_back(std::move(geometry));
  }
  return entry;
}

std::vector<MigModels> defaultMigModels() {
  return {numberedGroups({"A30"}, {{{4, "1g.6gb", 6144}}, {{2, "2g.12gb", 12288}}, {{1, "4g.24gb", 24576}}}),
          numberedGroups({"A100-SXM4-40GB", "A100-40GB-PCIe", "A100-PCIE-40GB"},
                         {{{7, "1g.5gb", 5120}},
                          {{3, "2g.10gb", 10240}, {1, "1g.5gb", 5120}},
                          {{2, "3g.20gb", 20480}},
                          {{1, "7g.40gb", 40960}}}),
          numberedGroups({"A100-SXM4-80GB", "A100-80GB-PCIe", "A100-PCIE-80GB"},
                         {{{7, "1g.10gb", 9728}},
                          {{3, "2g.20gb", 19968}, {1, "1g.10gb", 9728}},
                          {{2, "3g.40gb", 40192}},
                          {{1, "7g.80gb", 80896}}})};
}

Result<std::int64_t> readNumber(const yaml::Node& node, std::int64_t most) {
  const auto number = node.isNull() ? 0 : parseInteger(node.text).value_or(-1);
  if (number < 0 || number > most)
    return node.error(fmt::format("'{}' must be a whole number from 0 to {}", node.key, most));
  return number;
}

// Volcano's geometries have a name and a list; HAMi's are bare lists.
Result<MigGeometry> readGeometry(const yaml::Node& node) {
  MigGeometry geometry{node["group"].text};
  for (const auto& run : (node.kind == yaml::Node::Kind::Sequence ? node : node["geometries"]).children) {
    const std::int64_t count = TRY(readNumber(run["count"], kMaxInstances - std::ssize(geometry.instances)));
    const std::int64_t mebibytes = TRY(readNumber(run["memory"], kMaxCardBytes / kMebibyte));
    geometry.instances.insert(geometry.instances.end(), static_cast<std::size_t>(count), {run["name"].text, mebibytes});
  }
  return geometry;
}

Result<VgpuConfig> parseVgpuConfig(std::string_view text, const char* factorKey, VgpuConfig config) {
  const yaml::Node document = TRY(yaml::parse(text));
  TRY(document.expect(yaml::Node::Kind::Mapping));
  const yaml::Node& nvidia = document["nvidia"];
  TRY(nvidia.expect(yaml::Node::Kind::Mapping));
  const auto rename = [&](const char* key, std::string& resource) {
    if (!nvidia[key].text.empty()) resource = nvidia[key].text;
  };
  rename("resourceCountName", config.countResource);
  rename("resourceMemoryName", config.memoryResource);
  rename("resourceMemoryPercentageName", config.percentResource);
  rename("resourceCoreName", config.coresResource);
  config.memoryFactor = std::max<std::int64_t>(TRY(readNumber(nvidia[factorKey], kMaxMemoryFactor)), 1);
  config.defaultMemory = TRY(readNumber(nvidia["defaultMemory"], kMaxCardBytes / kMebibyte));
  config.defaultCores = TRY(readNumber(nvidia["defaultCores"], 100));
  if (nvidia["knownMigGeometries"].isNull()) return config;
  config.migModels.clear();
  for (const auto& entry : nvidia["knownMigGeometries"].children) {
    MigModels models{TRY(entry["models"].texts())};
    for (const auto& geometry : entry["allowedGeometries"].children)
      models.geometries.push_back(TRY(readGeometry(geometry)));
    config.migModels.push_back(std::move(models));
  }
  return config;
}

}  // namespace

const std::vector<MigGeometry>* VgpuConfig::geometriesFor(std::string_view type) const {
  for (const auto& entry : migModels) {
    if (std::ranges::any_of(entry.models, [&](const std::string& model) { return contains(type, model); }))
      return &entry.geometries;
  }
  return nullptr;
}

bool VgpuConfig::names(std::string_view resource) const {
  return resource == countResource || resource == memoryResource || resource == percentResource ||
         resource == coresResource;
}

VgpuConfig readVgpuConfig(const ConfigMap* map, const char* factorKey, VgpuConfig defaults,
                          std::vector<Finding>& findings) {
  defaults.migModels = defaultMigModels();
  if (map == nullptr) return defaults;
  auto read = parseVgpuConfig(labelValue(map->data, kConfigKey), factorKey, defaults);
  if (read) return std::move(*read);
  findings.push_back(kSharingConfigMalformed.finding(
      {.summary = fmt::format("{} in the ConfigMap {} cannot be read, so the defaults stand", kConfigKey,
                              objectKey(map->namespaceName, map->name)),
       .evidence = {read.error().message}}));
  return defaults;
}

bool anyNodeHasAnnotation(const Fleet& fleet, std::string_view prefix) {
  return std::ranges::any_of(fleet.nodes, [&](const auto& state) {
    const auto found = state->node->annotations.lower_bound(prefix);
    return found != state->node->annotations.end() && found->first.starts_with(prefix);
  });
}

}  // namespace gpumuster::ledger
