#include <algorithm>
#include <array>
#include <tuple>

#include "akash/sdl/document.h"
#include "akash/sdl/scalars.h"
#include "base/text.h"

namespace gpumuster::sdl {
namespace {

constexpr std::int64_t kMinMillicores = 10;
constexpr std::int64_t kMaxMillicores = 384'000;
constexpr std::pair<std::int64_t, std::int64_t> kMemoryRange{1 << 20, std::int64_t{2} << 40};
constexpr std::pair<std::int64_t, std::int64_t> kVolumeRange{5 << 20, std::int64_t{32} << 40};
constexpr std::size_t kMostVolumesAtProviders = 4;

void readCpu(const Node& node, Needs& needs, Reader& reader) {
  reader.record(node, {"units", "attributes"});
  const Node& attributes = node["attributes"];
  reader.record(attributes, {"arch"}, kBoth);
  if (attributes["arch"].isWritten()) needs.cpuAttributes = {{"arch", reader.text(attributes["arch"])}};
  reader.expectOneOf(kTs, attributes["arch"], {"amd64", "arm64"});

  const Node& units = reader.required(reader.ifInUse(kBoth, kTs), node, "units", "0.5");
  if (!reader.isScalar(units)) return;
  const auto millicores = reader.isTs() ? tsMillicores(jsText(units)) : goMillicores(units.text);
  if (!millicores)
    return reader.refuse(kBoth, units, "this is not an amount of CPU",
                         "write cores, as in 2 or 0.5, or millicores, as in 500m");
  if (*millicores < kMinMillicores || *millicores > kMaxMillicores) {
    reader.refuse(*millicores == 0 ? reader.ifInUse(kBoth, kTs) : reader.ifInUse(kGo), units,
                  fmt::format("{} millicores is too {}", *millicores, *millicores < kMinMillicores ? "little" : "much"),
                  "a replica may have from 10m to 384 cores");
    if (!reader.isTs()) return;
  }
  needs.millicores = *millicores;
}

std::int64_t readSize(const Node& parent, std::pair<std::int64_t, std::int64_t> range, Reader& reader) {
  const Node& node = reader.required(reader.ifInUse(kBoth, kTs), parent, "size", "512Mi");
  const std::string text = reader.text(node);
  if (node.kind != Node::Kind::Scalar || (reader.isTs() && !isJsString(node))) return 0;
  auto bytes = reader.isTs() ? tsBytes(text) : goBytes(text);
  if (const auto respelled = bytes || reader.isTs() ? std::nullopt : respelledSize(text)) {
    bytes = tsBytes(*respelled);
    const std::string binary =
        respelled->ends_with('i') ? "" : fmt::format(", or {} for powers of 1024", *respelledSize(*respelled + 'i'));
    reader.tolerate(kGo, node, fmt::format("the suffix of the size {}", printable(text, 40)),
                    fmt::format("write {}{}", *respelled, binary));
  }
  if (!bytes) {
    reader.refuse(reader.ifInUse(kBoth, kGo), node, "this is not a size, or is far too large",
                  "write a number and Mi, Gi or Ti with no space between, as in 512Mi");
  } else if (!reader.isTs() && (*bytes < range.first || *bytes > range.second)) {
    reader.refuse(reader.ifInUse(kGo), node,
                  fmt::format("{} bytes is too {}", *bytes, *bytes < range.first ? "little" : "much"),
                  fmt::format("use a size from {} to {}", exactBytes(range.first), exactBytes(range.second)));
    return 0;
  }
  return bytes.value_or(0);
}

// Both parsers compare the words true and false literally here, although Go takes yes and no for them elsewhere.
Attributes readVolumeAttributes(const Node& node, Reader& reader) {
  if (!reader.record(node, {"class", "persistent"}, kBoth)) return {};
  const Node& classNode = reader.required(kTs, node, "class", "beta3");
  const Node& persistentNode = reader.required(kTs, node, "persistent", "true");
  std::string name = reader.text(classNode);
  std::string persistent = "false";
  if (reader.isScalar(persistentNode)) persistent = reader.isTs() ? jsText(persistentNode) : persistentNode.text;
  if (reader.isTs() && !persistentNode.quoted && jsNumber(persistentNode.text)) reader.flag(persistentNode);

  const std::vector<std::string_view> classes{"default", "beta1", "beta2", "beta3", "ram"};
  if (name.empty() && persistent == "true" && !reader.isTs()) {
    name = "default";
  } else {
    reader.expectOneOf(kGo, classNode, classes);
  }
  if (name == "ram" && (reader.isTs() ? persistent == "true" : persistent != "false")) {
    reader.refuse(kBoth, persistentNode, "a volume of class ram cannot be persistent", "write 'persistent: false'");
  } else if (name != "ram" && isAmong(classes, name) &&
             (reader.isTs() ? persistent != "true" : persistent == "false")) {
    reader.refuse(kBoth, classNode, fmt::format("a volume of class {} must be persistent", name),
                  "write 'persistent: true', or leave out 'attributes' for ephemeral storage");
  }
  if (!reader.isTs()) {
    reader.expectOneOf(kGo, persistentNode, {"true", "false", "yes", "no", "on", "off"});
    persistent = isAmong(std::array{"true", "yes", "on"}, persistent) ? "true" : "false";
  }
  if (name.empty() && !reader.isTs()) return {{"persistent", persistent}};
  return {{"class", name}, {"persistent", persistent}};
}

// By size. Among equals Go's comparison leaves the persistent ones last and by name, and the others reversed.
void sortAsGoDoes(std::vector<Volume>& volumes) {
  std::ranges::reverse(volumes);
  std::ranges::stable_sort(volumes, {}, [](const Volume& volume) {
    return std::tuple(volume.bytes, !volume.attributes.empty(), volume.isPersistent(),
                      volume.isPersistent() ? std::string_view(volume.name) : "");
  });
}

void readStorage(const Node& storage, Profile& profile, Reader& reader) {
  const bool isList = storage.kind == Node::Kind::Sequence;
  if (storage.isNull()) return;
  for (const Node* node : isList ? reader.items(storage) : std::vector{&storage}) {
    if (!reader.record(*node, {"name", "size", "attributes"})) continue;
    const std::string written = reader.text((*node)["name"]);
    const Volume volume{written.empty() || (!isList && !reader.isTs()) ? "default" : written,
                        readSize(*node, kVolumeRange, reader), readVolumeAttributes((*node)["attributes"], reader)};
    if (!profile.mountable.emplace(reader.isTs() ? written : volume.name, volume).second) {
      reader.refuse(kGo, written.empty() ? *node : (*node)["name"],
                    fmt::format("there is already a volume called '{}'", volume.name), "give each a name of its own");
    }
    profile.needs.volumes.push_back(volume);
  }
  if (isList && storage.children.empty())
    reader.refuse(reader.ifInUse(kGo), storage, "'storage' is empty", "add '- size: 1Gi'");
  if (profile.needs.volumes.size() > kMostVolumesAtProviders) {
    reader.warn("refused-by-providers", storage, "providers refuse more than 4 volumes", "merge some of them");
  }
  if (!reader.isTs()) sortAsGoDoes(profile.needs.volumes);
}

}  // namespace

Profile readProfile(const Node& node, Reader& reader) {
  reader.record(node, {"resources"});
  const Refusers who = reader.ifInUse(kBoth, kTs);
  const Node& resources = reader.required(who, node, "resources", "{cpu: ..., memory: ..., storage: ...}");
  Profile profile{&resources};
  reader.record(resources, {"cpu", "memory", "storage", "gpu"});
  readCpu(reader.required(who, resources, "cpu", "{units: 0.5}"), profile.needs, reader);
  const Node& memory = reader.required(who, resources, "memory", "{size: 512Mi}");
  reader.record(memory, {"size"});
  profile.needs.memoryBytes = readSize(memory, kMemoryRange, reader);
  readStorage(reader.required(who, resources, "storage", "{size: 1Gi}"), profile, reader);
  readGpu(resources["gpu"], profile, reader);
  return profile;
}

}  // namespace gpumuster::sdl
