#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "node/features/sources.h"

namespace gpumuster::node {
namespace {

Labels versionOf(std::string_view release) {
  std::string full(release);
  std::ranges::replace_if(full, [](char c) { return !isLabelCharacter(c); }, '_');
  full = trim(full, "-_.");
  Labels version{{"full", full}};
  const auto [major, rest] = cut(cut(full, "-").first, ".");
  const auto [minor, revision] = cut(rest, ".");
  if (isDigits(major) && (rest.empty() || (isDigits(minor) && (revision.empty() || isDigits(revision))))) {
    version.insert({{"major", std::string(major)}, {"minor", std::string(minor)}, {"revision", std::string(revision)}});
  }
  return version;
}

std::string readConfig(const HostRoot& root, const std::string& release, const std::string& chosen) {
  const auto unpacked = [](std::string bytes) { return decodeSavedText(std::move(bytes)).value_or(""); };
  // The configured file may be mounted beside the daemon, or be the host's.
  std::string text = chosen.empty() ? "" : unpacked(HostRoot("/").content(chosen));
  for (const std::string& place : {chosen, std::string("proc/config.gz"), "usr/src/linux-" + release + "/.config",
                                   "usr/src/linux-rt-" + release + "/.config", std::string("usr/src/linux/.config"),
                                   "usr/lib/modules/" + release + "/config", "usr/lib/ostree-boot/config-" + release,
                                   "usr/lib/kernel/config-" + release, "usr/src/linux-headers-" + release + "/.config",
                                   "lib/modules/" + release + "/build/.config",
                                   "usr/src/linux-rt-headers-" + release + "/.config", "boot/config-" + release}) {
    if (text.empty()) text = unpacked(root.linkedContent(place));
  }
  return text;
}

// A distribution's kernel sets ten thousand options, which as a map would take a tenth of the daemon's memory.
std::string configJson(std::string_view text) {
  std::string json = R"({"attributes":{)";
  json.reserve(text.size());
  while (!text.empty()) {
    const auto [line, rest] = cut(text, "\n");
    text = rest;
    if (!line.starts_with("CONFIG_") || !contains(line, "=")) continue;
    const auto [name, value] = cut(trim(line).substr(7), "=");
    if (!json.ends_with('{')) json += ',';
    appendJsonString(printable(name), json);
    json += ':';
    appendJsonString(printable(trim(value, "\"")), json);
  }
  json += "}}";
  return json;
}

void collectModules(Collector& collector, const std::string& release) {
  const auto loaded = collector.root.read("proc/modules");
  Names modules;
  if (loaded) {
    for (const auto line : split(*loaded, "\n")) modules.insert(reportText(cut(line, " ").first));
    collector.put("kernel.loadedmodule", {.flags = modules});
  } else {
    collector.markUnread("kernel.loadedmodule");
  }

  const std::string builtIn = collector.root.linkedContent("lib/modules/" + release + "/modules.builtin");
  if (!loaded || builtIn.empty()) return collector.markUnread("kernel.enabledmodule");
  for (const auto path : split(builtIn, "\n")) {
    modules.insert(reportText(cut(path.substr(path.rfind('/') + 1), ".ko").first));
  }
  collector.put("kernel.enabledmodule", {.flags = modules});
}

}  // namespace

void collectKernel(Collector& collector, const std::string& configFile) {
  const HostRoot& root = collector.root;
  const std::string release = root.text("proc/sys/kernel/osrelease");
  if (release.empty()) {
    collector.markUnread("kernel.version");
  } else {
    collector.putAttributes("kernel.version", versionOf(release));
  }

  const std::string json = configJson(readConfig(root, release, configFile));
  if (json.ends_with("{}}")) {
    collector.markUnread("kernel.config");
  } else {
    collector.putJson("kernel.config", json);
  }
  collectModules(collector, release);

  if (!collector.hasSysfs) {
    collector.markUnread("kernel.kvm");
    return collector.markUnread("kernel.selinux");
  }
  collector.putAttributes("kernel.kvm", {{"enabled", trueOrFalse(root.exists("sys/devices/virtual/misc/kvm"))}});
  const auto enforcing = root.read("sys/fs/selinux/enforce");
  if (!enforcing && !root.lacks("sys/fs/selinux/enforce")) return collector.markUnread("kernel.selinux");
  collector.putAttributes("kernel.selinux", {{"enabled", trueOrFalse(enforcing && enforcing->starts_with('1'))}});
}

}  // namespace gpumuster::node
