#pragma once

#include <map>

#include "failing_machine.h"

namespace gpumuster::simulation {

using FailingMachines = std::map<std::string, FailingMachine>;

/// Holds repair to its promises, by what is true in a run.
class RepairJudge {
 public:
  RepairJudge(const Store& store, const Scheduler& scheduler, const FailingMachines& machines,
              const RepairPolicy& policy)
      : store_(store), scheduler_(scheduler), machines_(machines), policy_(policy) {}

  /// Of a daemon's call, before it takes effect.
  Result<> checkReboot(const FailingMachine& machine);
  static Result<> checkReset(const FailingMachine& machine, std::size_t card);
  /// Of a program's write.
  [[nodiscard]] Result<> checkWrite(const Store::Change& change) const;
  /// Fails unless each node is in service and well, or is reported with a reason, and the records say what is true.
  [[nodiscard]] Result<> checkAtRest() const;

  /// A fault has ended without a reset or a reboot, which the daemon sees only at its next reading.
  void noteRecovery(const std::string& node) { recoveries_[node] = scheduler_.wallTime(); }
  /// A person has asked to go on, or the Node's memory is gone.
  void allowOneMoreReboot(const std::string& node) { ++allowances_[node]; }

 private:
  [[nodiscard]] Result<> checkIsNeeded(const FailingMachine& machine, std::string_view action) const;
  [[nodiscard]] Result<> checkNodeWrite(const Store::Change& change) const;

  const Store& store_;
  const Scheduler& scheduler_;
  const FailingMachines& machines_;
  const RepairPolicy policy_;
  std::map<std::string, WallTime> recoveries_;
  std::map<std::string, std::int64_t> allowances_;
  std::map<std::string, std::int64_t> reboots_;
  std::map<std::string, std::set<std::size_t>> rebootedFor_;
};

}  // namespace gpumuster::simulation
