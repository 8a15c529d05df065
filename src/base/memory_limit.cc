#include "base/memory_limit.h"

#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/text.h"

namespace gpumuster {

MemoryLimit MemoryLimit::now() {
  MemoryLimit least{static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::size_t>(getpagesize()),
                    "all of the machine's"};
  const auto lowerTo = [&](std::size_t limit, const char* setBy) {
    if (limit < least.bytes) least = {limit, setBy};
  };
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0) lowerTo(limit.rlim_cur, "ulimit -v");
  if (rlimit limit{}; getrlimit(RLIMIT_DATA, &limit) == 0) lowerTo(limit.rlim_cur, "ulimit -d");

  // Each line is "id:controllers:path", and version 2's names no controller. Any ancestor may have the lowest limit.
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const auto [controllers, path] = cut(cut(line, ":").second, ":");
    if (!controllers.empty() && controllers != "memory") continue;
    for (std::filesystem::path group = path;; group = group.parent_path()) {
      std::ifstream file(fmt::format("/sys/fs/cgroup/{}{}/memory.{}", controllers, group.native(),
                                     controllers.empty() ? "max" : "limit_in_bytes"));
      if (std::size_t limit = 0; file >> limit) lowerTo(limit, "the container's");
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

std::string MemoryLimit::text() const {
  return fmt::format("the limit of {}B of memory ({})", formatBytes(static_cast<std::int64_t>(bytes)), origin);
}

Error tooLargeForMemory() {
  return invalid("too large for {}; raise that, or give a part of it", MemoryLimit::now().text());
}

Result<> checkMemory(std::size_t bytes) {
  constexpr std::size_t kNotWorthAsking = 32 << 20;
  if (bytes > kNotWorthAsking && bytes > MemoryLimit::now().bytes) return tooLargeForMemory();
  return {};
}

}  // namespace gpumuster
