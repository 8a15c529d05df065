#include "node/actuator.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/text.h"
#include "node/child.h"

namespace gpumuster::node {
namespace {

constexpr const char* kHostMounts = "proc/1/ns/mnt";
constexpr const char* kDriverContainer = "/run/nvidia/driver";

struct Program {
  /// What it takes for "/"; empty for the host's.
  std::string root;
  std::string path;
};

std::optional<Program> locate(std::string_view name, const HostRoot& host) {
  if (const std::string path = fmt::format("/usr/bin/{}", name);
      name == "nvidia-smi" && HostRoot(host.path(kDriverContainer + 1)).resolve(path.substr(1)))
    return Program{kDriverContainer, path};
  for (const char* directory : {"home/kubernetes/bin/nvidia/bin", "usr/sbin", "sbin", "usr/bin", "bin", "usr/local/bin",
                                "run/current-system/sw/bin"}) {
    if (const std::string path = fmt::format("{}/{}", directory, name); host.resolve(path))
      return Program{"", '/' + path};
  }
  return std::nullopt;
}

}  // namespace

int execOnHost(char** argv) {
  const Descriptor mounts(open(argv[0], O_RDONLY | O_CLOEXEC));
  const bool hasRoot = argv[1][0] != '\0';
  if (setns(mounts.get(), CLONE_NEWNS) == 0 && (!hasRoot || chroot(argv[1]) == 0) && chdir("/") == 0)
    execv(argv[2], argv + 2);
  std::perror("cannot run it on the host, which takes a privileged pod with hostPID");
  return 126;
}

Result<std::string> HostActuator::run(std::string_view program, const std::vector<std::string>& arguments,
                                      const std::stop_token& stop) {
  // A root that has no first process is a plain directory, and its programs run where they lie.
  const bool hasMounts = !root_.lacks("proc/1/ns");
  const auto found = locate(program, hasMounts ? HostRoot(root_.path("proc/1/root")) : root_);
  if (!found) return unavailable("the machine has no program called {}", program);
  Command command{.environment = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C"}};
  if (found->path.starts_with("/home/kubernetes/"))
    command.environment.emplace_back("LD_LIBRARY_PATH=/home/kubernetes/bin/nvidia/lib64");
  command.arguments = hasMounts ? std::vector<std::string>{"/proc/self/exe", std::string(kHostChildArgument),
                                                           root_.path(kHostMounts), found->root, found->path}
                                : std::vector{root_.path((found->root + found->path).substr(1))};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  const CommandResult result = TRY(runner_.run(command, Deadline::after(3min, stop)));
  if (result.failure.empty()) return result.output;
  const std::string said = result.output + ' ' + result.errorOutput;
  std::vector<std::string> words;
  for (const std::string_view word : split(said, " \n")) words.emplace_back(word);
  const bool isBusy = contains(lowerCase(said), "in use by") || contains(said, "being used by");
  return Error{isBusy ? ErrorKind::Conflict : ErrorKind::Unavailable,
               printable(fmt::format("{} {}: {}", program, result.failure, join(words, " ")), 400)};
}

Result<> HostActuator::reset(const std::string& uuid, const std::stop_token& stop) {
  // Without a card, or with a list, nvidia-smi would reset others too.
  if (!uuid.starts_with("GPU-") || !std::ranges::all_of(uuid, [](char c) { return isAlphanumeric(c) || c == '-'; }))
    return invalid("'{}' is not a card's UUID", printable(uuid, 80));
  // Persistence mode holds the card open.
  const auto mode = run("nvidia-smi", {"-i", uuid, "--query-gpu=persistence_mode", "--format=csv,noheader"}, stop);
  const bool isPersistent = mode && trim(*mode) == "Enabled";
  if (isPersistent) std::ignore = run("nvidia-smi", {"-i", uuid, "-pm", "0"}, stop);
  const auto outcome = run("nvidia-smi", {"-i", uuid, "--gpu-reset"}, stop);
  if (isPersistent) std::ignore = run("nvidia-smi", {"-i", uuid, "-pm", "1"}, {});
  return outcome ? Result<>() : outcome.error();
}

Result<> HostActuator::reboot(const std::stop_token& stop) {
  const auto outcome = run("reboot", {}, stop);
  return outcome ? Result<>() : outcome.error();
}

}  // namespace gpumuster::node
