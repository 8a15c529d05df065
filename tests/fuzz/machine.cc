#include <filesystem>

#include "inputs.h"
#include "invariants.h"
#include "node/change_listener.h"
#include "node/features/reader.h"
#include "node/health_watcher.h"
#include "node/observation.h"

namespace gpumuster::fuzz {
namespace {

// The paths are those of one seed. An input gives their contents, as sections, and cannot add to them.
class MachineTree {
 public:
  explicit MachineTree(const std::string& seed) : name_(seed), root_(scratchPath(seed)) {
    const std::string text = readSeed("machine/" + seed);
    for (const auto& [path, content] : sectionsOf(text)) {
      if (!path.ends_with("/driver")) {
        writeScratch(fmt::format("{}/{}", name_, path), files_[std::string(path)].emplace(content));
        continue;
      }
      std::filesystem::create_directories(std::filesystem::path(root_.path(path)).parent_path());
      std::filesystem::create_symlink(trim(content), root_.path(path));
    }
  }

  const node::HostRoot& holding(std::string_view text) {
    const Sections sections = sectionsOf(text);
    for (auto& [path, content] : files_) {
      const auto found = sections.find(path);
      if (found == sections.end()) {
        if (std::exchange(content, std::nullopt)) std::filesystem::remove(root_.path(path));
      } else if (content != found->second) {
        writeScratch(fmt::format("{}/{}", name_, path), content.emplace(found->second));
      }
    }
    return root_;
  }

 private:
  std::string name_;
  node::HostRoot root_;
  std::map<std::string, std::optional<std::string>> files_;
};

void checkObservation(const node::HostRoot& root) {
  const node::Observation observation = node::observeKernel(root);
  NodeReport report = node::updateReport({}, observation, kNow);
  require(node::updateReport(report, observation, kNow + 1min) == report, "the same observation changes nothing");
  report.health = node::HealthWatcher(root, {}, nullptr).assess({}, report, observation.localSample, {}, kNow);
  requireStorable(report);
}

void checkCards(std::string_view text) {
  static MachineTree tree("cards.txt");
  checkObservation(tree.holding(text));
}

void checkProcessors(std::string_view text) {
  static MachineTree tree("cpu.txt");
  checkObservation(tree.holding(text));
}

void checkKmsg(std::string_view text) {
  static MachineTree tree("kmsg.txt");
  LogDigest digest;
  node::KernelLog(tree.holding(text)).read(digest, kNow);
  requireStorable({.health = HealthSection{.log = digest}});
}

void checkFeatures(std::string_view text) {
  static MachineTree tree("features.txt");
  const NodeReport report{.features = node::FeatureReader({}).read(tree.holding(text), kNow).section};
  requireStorable(report);
  for (const StoredFeature& feature : report.features->items)
    require(feature.unpack().has_value(), "a feature can be unpacked");
}

void checkUevent(std::string_view text) {
  require(!node::isHardwareEvent(text) || contains(text, "SUBSYSTEM="), "an event of hardware names its subsystem");
}

}  // namespace

void machine(std::string_view bytes) {
  dispatch(bytes, {{"cards", checkCards},
                   {"cpu", checkProcessors},
                   {"kmsg", checkKmsg},
                   {"features", checkFeatures},
                   {"uevent", checkUevent}});
}

}  // namespace gpumuster::fuzz
