#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "node/features/sources.h"

namespace gpumuster::node {
namespace {

Labels parseOsRelease(std::string_view text) {
  Labels release;
  for (const auto line : split(text, "\n")) {
    const auto [key, value] = cut(line, "=");
    const bool isWord = !key.empty() && std::ranges::all_of(key, [](char c) { return isAlphanumeric(c) || c == '_'; });
    if (isWord && !value.empty()) release[reportText(key)] = reportText(trim(value, "\"'"));
  }
  const auto [major, rest] = cut(labelValue(release, "VERSION_ID"), ".");
  if (isDigits(major)) {
    release.emplace("VERSION_ID.major", major);
    if (const auto minor = cut(rest, ".").first; isDigits(minor)) release.emplace("VERSION_ID.minor", minor);
  }
  return release;
}

}  // namespace

std::string dmiDirectory(const HostRoot& root) {
  return root.exists("sys/devices/virtual/dmi/id") ? "sys/devices/virtual/dmi/id" : "sys/class/dmi/id";
}

void collectSystem(Collector& collector) {
  const HostRoot& root = collector.root;
  const char* file = root.lacks("etc/os-release") ? "usr/lib/os-release" : "etc/os-release";
  if (const Labels release = parseOsRelease(decodeSavedText(root.linkedContent(file)).value_or("")); release.empty()) {
    collector.markUnread("system.osrelease");
  } else {
    collector.putAttributes("system.osrelease", release);
  }

  const Labels dmi = collector.attributes(
      dmiDirectory(root), {"bios_date", "bios_vendor", "bios_version", "board_asset_tag", "board_name", "board_vendor",
                           "board_version", "chassis_asset_tag", "chassis_type", "chassis_vendor", "chassis_version",
                           "product_family", "product_name", "product_sku", "product_version", "sys_vendor"});
  if (dmi.empty()) return collector.markUnread("system.dmiid");
  collector.putAttributes("system.dmiid", dmi);
}

}  // namespace gpumuster::node
