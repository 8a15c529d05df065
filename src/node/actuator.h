#pragma once

#include <stop_token>
#include <string>

#include "base/subprocess.h"
#include "node/host_root.h"

namespace gpumuster::node {

/// All that the daemon can do to its machine.
class Actuator {
 public:
  virtual ~Actuator() = default;

  /// Empty if it cannot be read.
  [[nodiscard]] virtual std::string bootId() const = 0;
  /// Of that one NVIDIA card. It fails with Conflict while a process has the card open.
  virtual Result<> reset(const std::string& uuid, const std::stop_token& stop) = 0;
  /// It returns once the machine has been told.
  virtual Result<> reboot(const std::stop_token& stop) = 0;
};

/// It runs the machine's own nvidia-smi and reboot, in the mount namespace of its first process. The running program
/// must call runIfChild().
class HostActuator final : public Actuator {
 public:
  explicit HostActuator(HostRoot root) : root_(std::move(root)) {}

  [[nodiscard]] std::string bootId() const override { return root_.text("proc/sys/kernel/random/boot_id"); }
  Result<> reset(const std::string& uuid, const std::stop_token& stop) override;
  Result<> reboot(const std::stop_token& stop) override;

 private:
  /// Gives what it printed.
  Result<std::string> run(std::string_view program, const std::vector<std::string>& arguments,
                          const std::stop_token& stop);

  const HostRoot root_;
  SubprocessRunner runner_;
};

/// The child's part: `argv` holds NAMESPACE, ROOT, and then a command. It returns only if that cannot be run.
int execOnHost(char** argv);

}  // namespace gpumuster::node
