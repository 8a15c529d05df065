#pragma once

#include <array>

#include "programs.h"
#include "world.h"

namespace gpumuster::simulation {

/// What every kind of run has: the cluster, the network, the verdict, and the troubles that befall any program.
class Stage {
 public:
  Stage(std::uint64_t seed, bool traces);
  Stage(const Stage&) = delete;
  virtual ~Stage() = default;

  void trace(std::string_view text) const;

 protected:
  virtual Program& anyProgram() = 0;

  void fail(const std::string& reason);
  void note(std::string_view fault);
  /// Adds the change to the digest and the trace.
  void record(const Store::Change& change);
  /// For a fault that the calm must wait out.
  Duration lasting(Duration shortest, Duration longest);
  /// Each run has its own few kinds of them.
  void chooseLinkFaults();

  /// As a kubelet does, for one that has crashed too. A machine's clock outlives its programs.
  template <class T>
  void restart(std::unique_ptr<T>& program, auto&&... arguments) {
    if (program && !program->process.isKilled()) return;
    const Duration skew = program ? program->process.skew : dice_.percent(30) ? dice_.between(-5min, 5min) : 0ms;
    program = std::make_unique<T>(network_, arguments...);
    program->process.skew = skew;
  }

  void crash();
  void partition();
  void freeze();
  void setClock();
  void restartServer();
  void stopServerFor(Duration duration);

  Dice dice_;
  const bool traces_;
  Outcome outcome_;
  Duration lastingUntil_{0};
  Scheduler scheduler_{dice_};
  Store store_;
  ApiServer server_{store_, scheduler_};
  Network network_{dice_, scheduler_, store_, server_, {}, [this](std::string_view fault) { note(fault); }};
};

}  // namespace gpumuster::simulation
