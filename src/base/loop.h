#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "base/time.h"

namespace gpumuster {

/// Ends one wait early. A notification that arrives between two waits ends the next one.
class Wakeup {
 public:
  void notify();
  /// Returns once notified, stopped or `timeout` has passed.
  void wait(Duration timeout, const std::stop_token& stop);
  /// As a wait that takes no time; true if it was notified.
  bool poll();

 private:
  std::mutex mutex_;
  std::condition_variable_any condition_;
  bool notified_ = false;
};

void sleepFor(Duration duration, const std::stop_token& stop);

/// One piece of work, returning how long to wait before the next. All of a daemon's logic is written as steps, so
/// tests drive it without threads or real time.
using Step = std::function<Duration(const std::stop_token&)>;

/// Threads that each repeat a step. Destroying it stops them all at once, and waits for them.
class Loops {
 public:
  Loops() = default;
  Loops(const Loops&) = delete;
  virtual ~Loops();

  /// `wakeup`, if given, ends the waits between steps early.
  void start(Step step, Wakeup* wakeup = nullptr) { repeat(std::move(step), wakeup); }

  template <class Worker>
    requires requires(Worker& worker, const std::stop_token& stop) { worker.step(stop); }
  void start(Worker& worker, Wakeup* wakeup = nullptr) {
    start([&worker](const std::stop_token& stop) { return worker.step(stop); }, wakeup);
  }

 private:
  /// A simulation takes the steps itself.
  virtual void repeat(Step step, Wakeup* wakeup);

  std::vector<std::jthread> threads_;
};

}  // namespace gpumuster
