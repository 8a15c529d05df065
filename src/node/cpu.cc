#include "node/cpu.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "node/arm_names.h"

namespace gpumuster::node {
namespace {

constexpr std::string_view kCpuDirectory = "sys/devices/system/cpu";

struct Thread {
  std::optional<std::int64_t> socket;
  /// Equal for the threads of one core; empty if unknown.
  std::string core;
  std::string vendor;
  std::string model;
};

struct CpuInfo {
  std::string architecture;
  std::map<std::int64_t, Thread> threads;
  /// What the file says outside any processor's block, as on IBM Z.
  Thread common;
};

CpuInfo parseCpuInfo(std::string_view text) {
  CpuInfo info;
  Thread* thread = &info.common;
  std::string_view implementer;
  for (const auto line : split(text, "\n")) {
    const auto key = trim(cut(line, ":").first);
    const auto value = trim(cut(line, ":").second);
    if (const auto number = key == "processor" ? reportNumber(value) : std::nullopt) thread = &info.threads[*number];
    if (key == "physical id") thread->socket = reportNumber(value);
    if (key == "core id") thread->core = value;
    if (key == "model name") thread->model = reportText(value);
    if (key == "vendor_id") {
      thread->vendor = reportText(value);
      info.architecture = value == "IBM/S390" ? "s390x" : "amd64";
    }
    if (key == "machine" && info.architecture == "s390x") thread->model = reportText(value);
    if (key == "cpu" && value.starts_with("POWER")) {
      *thread = {.vendor = "IBM", .model = reportText(cut(value, ",").first)};
      info.architecture = "ppc64le";
    }
    if (key == "CPU implementer") implementer = value;
    if (key == "CPU part") {
      thread->vendor = reportText(armVendor(implementer));
      thread->model = reportText(armModel(implementer, value));
      info.architecture = "arm64";
    }
  }
  return info;
}

// An offline CPU has no topology on some kernels and says "online: 0" on the others.
std::map<std::int64_t, Thread> readTopology(const HostRoot& root) {
  std::map<std::int64_t, Thread> threads;
  for (const auto number : root.numbered(kCpuDirectory, "cpu")) {
    const std::string cpu = fmt::format("{}/cpu{}/", kCpuDirectory, number);
    if (!root.exists(cpu + "topology") || root.number(cpu + "online") == 0) continue;
    Thread& thread = threads[number];
    thread.socket = root.number(cpu + "topology/physical_package_id");
    // Core ids repeat across the dies and clusters of one socket; sibling lists do not.
    thread.core = root.text(cpu + "topology/thread_siblings_list");
    if (thread.core.empty()) thread.core = root.text(cpu + "topology/core_id");
  }
  return threads;
}

CpuSocket summarize(std::int64_t id, const std::vector<Thread>& threads) {
  CpuSocket socket{.id = id, .threads = std::ssize(threads)};
  std::set<std::string> cores;
  std::vector<std::string> models;
  for (const auto& thread : threads) {
    cores.insert(thread.core);
    if (socket.vendor.empty()) socket.vendor = thread.vendor;
    if (!thread.model.empty() && std::ranges::find(models, thread.model) == models.end())
      models.push_back(thread.model);
  }
  if (!cores.contains("")) socket.cores = std::ssize(cores);
  socket.model = reportText(join(models, " + "));
  return socket;
}

}  // namespace

Reading<CpuSection> readCpu(const HostRoot& root) {
  const std::string text = root.content("proc/cpuinfo");
  const CpuInfo info = parseCpuInfo(text);
  auto threads = readTopology(root);
  if (threads.empty()) threads = info.threads;

  std::map<std::int64_t, std::vector<Thread>> bySocket;
  for (auto& [number, thread] : threads) {
    const auto found = info.threads.find(number);
    const Thread& described = found != info.threads.end() ? found->second : info.common;
    thread.vendor = described.vendor;
    thread.model = described.model;
    if (thread.core.empty()) thread.core = described.core;
    bySocket[thread.socket.value_or(described.socket.value_or(0))].push_back(thread);
  }

  Reading<CpuSection> reading;
  if (text.empty() || bySocket.empty())
    reading.problem = fmt::format("{} is unreadable or lists no CPU", root.path("proc/cpuinfo"));
  if (bySocket.empty()) return reading;
  CpuSection& cpu = reading.value.emplace(CpuSection{.architecture = info.architecture});
  for (const auto& [id, members] : bySocket) cpu.sockets.push_back(summarize(id, members));
  return reading;
}

}  // namespace gpumuster::node
