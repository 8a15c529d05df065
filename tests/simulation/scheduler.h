#pragma once

#include <boost/context/fiber.hpp>
#include <list>
#include <map>

#include "base/loop.h"
#include "dice.h"

namespace gpumuster::simulation {

class Process;

/// Runs every loop of every simulated program as a fiber on one thread, in an order that the dice choose. Time moves
/// only when all of them wait.
class Scheduler {
 public:
  explicit Scheduler(Dice& dice) : dice_(dice) {}

  /// Since the run began.
  [[nodiscard]] Duration elapsed() const { return elapsed_; }
  /// The true time, which the API server's clock shows.
  [[nodiscard]] WallTime wallTime() const { return WallTime(1'800'000'000s + elapsed_); }
  /// Throws if loops keep running without ever waiting, or one of them throws.
  void runFor(Duration duration);
  /// `action` runs outside any fiber.
  void after(Duration delay, std::function<void()> action) { actions_.emplace(elapsed_ + delay, std::move(action)); }

 private:
  friend Process;

  struct Task {
    Process* owner;
    boost::context::fiber self;
    boost::context::fiber scheduler;
    Duration wakeAt{0};
    Wakeup* wakeup = nullptr;
  };

  /// Null if none can run just now.
  Task* pickTask();
  void resume(Task& task);
  [[nodiscard]] Duration nextEvent() const;

  Dice& dice_;
  Duration elapsed_{0};
  std::list<Task> tasks_;
  std::vector<Task*> runnable_;
  Task* running_ = nullptr;
  std::exception_ptr thrown_;
  std::multimap<Duration, std::function<void()>> actions_;
};

/// One run of one program: its threads and its clocks.
class Process final : public Loops, public Clock {
 public:
  explicit Process(Scheduler& scheduler) : scheduler_(scheduler) {}
  /// Lets each loop return. Call it outside any fiber, before what the loops use is destroyed.
  void reap();

  [[nodiscard]] Instant now() const override { return Instant(1h + scheduler_.elapsed() - unnoticed_); }
  [[nodiscard]] WallTime wallTime() const override { return scheduler_.wallTime() + skew; }

  /// From one of its loops.
  void wait(Duration timeout, Wakeup* wakeup = nullptr);
  /// From now on nothing that it does has any effect.
  void kill() { stop_.request_stop(); }
  [[nodiscard]] bool isKilled() const { return stop_.stop_requested(); }
  /// Nothing of it runs for that long. Under a suspended machine, its steady clock stands still too.
  void freeze(Duration duration, bool isSuspended);

  /// Of its wall clock.
  Duration skew{0};

 private:
  friend Scheduler;
  void repeat(Step step, Wakeup* wakeup) override;

  Scheduler& scheduler_;
  std::stop_source stop_;
  Duration frozenUntil_{0};
  Duration unnoticed_{0};
};

}  // namespace gpumuster::simulation
