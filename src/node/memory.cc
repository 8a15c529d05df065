#include "node/memory.h"

#include "base/text.h"

namespace gpumuster::node {
namespace {

// "MemTotal: 123 kB", with "Node 0" in front in a NUMA node's file.
std::optional<std::int64_t> readMemTotal(const HostRoot& root, const std::string& file) {
  const std::string text = root.content(file);
  const auto kibibytes = reportNumber(cut(cut(text, "MemTotal:").second, "kB").first);
  if (!kibibytes || *kibibytes > kMaxReportNumber / 1024) return std::nullopt;
  return *kibibytes * 1024;
}

}  // namespace

Reading<MemorySection> readMemory(const HostRoot& root) {
  const auto total = readMemTotal(root, "proc/meminfo");
  if (!total) return {std::nullopt, fmt::format("{} is unreadable or lacks MemTotal", root.path("proc/meminfo"))};

  MemorySection memory{.totalBytes = *total};
  for (const auto id : root.numbered("sys/devices/system/node", "node")) {
    const std::string node = fmt::format("sys/devices/system/node/node{}/", id);
    memory.numaNodes.push_back({id, root.text(node + "cpulist"), readMemTotal(root, node + "meminfo")});
  }
  return {memory, ""};
}

}  // namespace gpumuster::node
