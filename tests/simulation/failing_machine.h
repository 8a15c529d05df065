#pragma once

#include <array>
#include <functional>
#include <optional>

#include "cmd/node/repair_agent.h"
#include "programs.h"

// A machine whose cards fail, and the daemon that can reset and reboot it.
namespace gpumuster::simulation {

struct CardFault {
  /// What the card asks for, and what truly cures it: Reset, Reboot or Inspect.
  Remedy asks = Remedy::Reset;
  Remedy cure = Remedy::Reset;
  WallTime since;
};

struct FailingMachine {
  std::string name;
  std::int64_t boots = 0;
  bool isDown = false;
  std::array<std::optional<CardFault>, kMostCards> faults;
  /// By card: the pod that the kubelet gave it to.
  std::array<std::string, kMostCards> holders;

  [[nodiscard]] std::string uuidOf(std::size_t card) const { return fmt::format("GPU-{}{}", name, card); }
  [[nodiscard]] bool hasFault() const { return faults[0] || faults[1]; }
  [[nodiscard]] node::Observation observe(bool withNvml, WallTime now) const;
};

/// What comes of a daemon's calls.
struct Hands {
  std::function<Result<>(FailingMachine&, std::size_t card)> reset;
  std::function<Result<>(FailingMachine&)> reboot;
};

class RepairingDaemon final : public Program, node::Actuator {
 public:
  RepairingDaemon(Network& network, FailingMachine& machine, const Hands& hands);
  ~RepairingDaemon() override { process.reap(); }

  void noticeChange() { changed_.notify(); }

 private:
  [[nodiscard]] std::string bootId() const override { return fmt::format("boot-{}", machine_.boots); }
  Result<> reset(const std::string& uuid, const std::stop_token& stop) override;
  Result<> reboot(const std::stop_token& stop) override;

  FailingMachine& machine_;
  const Hands& hands_;
  Wakeup changed_;
  Wakeup work_;
  Wakeup agentWork_;
  node::HealthWatcher health_;
  cmd::Publisher publisher_;
  cmd::RepairAgent agent_;
  kube::Watcher watcher_;
};

}  // namespace gpumuster::simulation
