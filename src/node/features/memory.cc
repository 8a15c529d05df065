#include <algorithm>

#include "base/text.h"
#include "node/features/sources.h"

namespace gpumuster::node {
namespace {

void collectNuma(Collector& collector) {
  const auto onBus = collector.root.list("sys/bus/node/devices");
  const std::size_t count = onBus ? onBus->size() : collector.root.numbered("sys/devices/system/node", "node").size();
  if (count == 0) return collector.markUnread("memory.numa");
  collector.putAttributes("memory.numa", {{"is_numa", trueOrFalse(count > 1)}, {"node_count", std::to_string(count)}});
}

// As Kubernetes spells the resource: 2048 is "2Mi".
std::string pageSize(std::int64_t kibibytes) {
  for (const char* unit : {"Ki", "Mi", "Gi"}) {
    if (kibibytes == 0 || kibibytes % 1024 != 0) return fmt::format("{}{}", kibibytes, unit);
    kibibytes /= 1024;
  }
  return fmt::format("{}Ti", kibibytes);
}

void collectHugePages(Collector& collector) {
  const std::string directory = "sys/kernel/mm/hugepages";
  const auto names = collector.listOptional("memory.hugepages", directory);
  if (!names) return;
  Labels pages{{"enabled", "false"}};
  for (const auto& name : *names) {
    const auto size = reportNumber(cut(cut(name, "hugepages-").second, "kB").first);
    const auto count = collector.root.number(fmt::format("{}/{}/nr_hugepages", directory, name));
    if (!size || !count) continue;
    pages.emplace("hugepages-" + pageSize(*size), std::to_string(*count));
    if (*count > 0) pages["enabled"] = "true";
  }
  collector.putAttributes("memory.hugepages", pages);
}

void collectPersistentMemory(Collector& collector) {
  const std::string directory = "sys/bus/nd/devices/";
  const auto names = collector.listOptional("memory.nv", directory);
  if (!names) return;
  std::vector<Labels> devices;
  for (const auto& name : *names) {
    devices.emplace_back(collector.attributes(directory + name, {"devtype", "mode"})).emplace("name", reportText(name));
  }
  collector.put("memory.nv", {.instances = devices});
}

}  // namespace

void collectMemory(Collector& collector) {
  collectNuma(collector);
  collectHugePages(collector);
  collectPersistentMemory(collector);
  const auto swaps = collector.root.read("proc/swaps");
  if (!swaps) return collector.markUnread("memory.swap");
  collector.putAttributes("memory.swap", {{"enabled", trueOrFalse(split(*swaps, "\n").size() > 1)}});
}

}  // namespace gpumuster::node
