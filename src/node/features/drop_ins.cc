#include "node/features/drop_ins.h"

#include <sys/stat.h>

#include <filesystem>

#include "base/files.h"
#include "node/features/feature_file.h"

namespace gpumuster::node {
namespace {

namespace fs = std::filesystem;

const std::string kDirectory = "etc/kubernetes/node-feature-discovery/";
constexpr std::uintmax_t kMaxFeatureFileBytes = 64 << 10;
constexpr std::size_t kMaxRuleFiles = 256;

struct DropIn {
  /// "features.d/gfd".
  std::string name;
  /// Empty for a link that cannot be followed.
  std::string path;
};

// Whether the root is a directory of this container's own, into which parts of the host are mounted.
bool showsOnlyParts(const HostRoot& root) {
  const auto deviceOf = [](const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 ? std::optional(status.st_dev) : std::nullopt;
  };
  const auto own = deviceOf("/");
  return !root.isThisSystem() && deviceOf(root.path("")) == own && root.exists("sys") &&
         deviceOf(root.path("sys")) != own;
}

Result<std::string> readDropIn(const std::string& name, const std::string& path) {
  if (path.empty()) return unavailable("{} is a link that cannot be followed; remove it, or mount its target", name);
  return readSavedText(path, kMaxUnpackedBytes);
}

// The regular files that are not hidden, by name, each directory's before those of its subdirectories.
Result<std::vector<DropIn>> listDropIns(const HostRoot& root, const std::string& folder, bool withSubdirectories) {
  const auto directory = root.resolve(kDirectory + folder);
  if (!directory && root.lacks(kDirectory + folder)) return std::vector<DropIn>();
  std::vector<DropIn> files;
  std::vector<DropIn> deeper;
  for (const auto& entry : TRY(HostRoot(directory.value_or(root.path(kDirectory + folder))).list(""))) {
    const std::string name = fmt::format("{}/{}", folder, entry);
    const auto path = entry.starts_with('.') ? std::nullopt : root.resolve(kDirectory + name);
    std::error_code ignored;
    // Its target may well exist on the host. It is listed, so that it counts as unread.
    if (!path && !entry.starts_with('.') && root.exists(kDirectory + name) && showsOnlyParts(root))
      files.push_back({name, ""});
    if (path && fs::is_regular_file(*path, ignored)) files.push_back({name, *path});
    if (path && withSubdirectories && fs::is_directory(*path, ignored)) {
      for (auto& file : TRY(listDropIns(root, name, false))) deeper.push_back(std::move(file));
    }
  }
  files.insert(files.end(), deeper.begin(), deeper.end());
  return files;
}

}  // namespace

std::optional<WallTime> collectFeatureFiles(Collector& collector, WallTime now) {
  const auto fail = [&](const Error& error) {
    collector.warn(error.message);
    collector.markUnread("local.feature");
    collector.markUnread("local.label");
  };
  const auto files = listDropIns(collector.root, "features.d", false);
  if (!files) {
    fail(files.error());
    return std::nullopt;
  }
  FeatureFile all;
  for (const auto& [name, path] : *files) {
    if (std::error_code error; fs::file_size(path, error) > kMaxFeatureFileBytes && !error) {
      collector.warn(name + " is larger than 64 KiB, and is left out");
      continue;
    }
    const auto text = readDropIn(name, path);
    if (!text) {
      fail(text.error());
      continue;
    }
    FeatureFile file = FeatureFile::parse(*text, now);
    for (const auto& warning : file.warnings) collector.warn(fmt::format("{}: {}", name, warning));
    overlay(all.labels, std::move(file.labels));
    overlay(all.features, std::move(file.features));
    if (file.expires && (!all.expires || file.expires < all.expires)) all.expires = file.expires;
  }
  collector.putAttributes("local.feature", std::move(all.features));
  collector.putAttributes("local.label", std::move(all.labels));
  return all.expires;
}

void collectCustomRules(Collector& collector) {
  const auto fail = [&](const Error& error) {
    collector.warn(error.message);
    collector.markUnread(std::string(kCustomRulesName));
  };
  const auto files = listDropIns(collector.root, "custom.d", true);
  if (!files) return fail(files.error());
  if (files->size() > kMaxRuleFiles) return fail(invalid("custom.d holds more than {} files", kMaxRuleFiles));
  for (const auto& [name, path] : *files) {
    if (const auto text = readDropIn(name, path)) {
      collector.section.customRules.push_back({reportText(name), compressText(*text)});
    } else {
      fail(text.error());
    }
  }
}

std::string dropInFingerprint(const HostRoot& root, const std::vector<std::string>& others) {
  std::string fingerprint;
  const auto add = [&](const std::string& path) {
    if (struct stat file{}; stat(path.c_str(), &file) == 0) {
      fingerprint +=
          fmt::format("{} {} {} {}.{}\n", path, file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
    }
  };
  for (const std::string folder : {"features.d", "custom.d"}) {
    for (const auto& file : listDropIns(root, folder, folder == "custom.d").value_or(std::vector<DropIn>()))
      add(file.path);
  }
  for (const auto& path : others) add(path);
  return fingerprint;
}

}  // namespace gpumuster::node
