#include "scheduler.h"

#include <algorithm>
#include <boost/context/protected_fixedsize_stack.hpp>

namespace gpumuster::simulation {
namespace {

namespace context = boost::context;

// Mapping new stacks would take longer than the rest of a run.
struct ReusedStacks {
  static inline thread_local std::vector<context::stack_context> spare;

  static context::stack_context allocate() {
    if (spare.empty()) return context::protected_fixedsize_stack(256 << 10).allocate();
    const context::stack_context stack = spare.back();
    spare.pop_back();
    return stack;
  }
  static void deallocate(context::stack_context& stack) { spare.push_back(stack); }
};

}  // namespace

Scheduler::Task* Scheduler::pickTask() {
  runnable_.clear();
  for (Task& task : tasks_) {
    if (task.owner->frozenUntil_ > elapsed_ || task.owner->isKilled()) continue;
    if (task.wakeup != nullptr && task.wakeAt > elapsed_ && task.wakeup->poll()) task.wakeAt = elapsed_;
    if (task.wakeAt <= elapsed_) runnable_.push_back(&task);
  }
  return runnable_.empty() ? nullptr : runnable_[dice_.below(runnable_.size())];
}

void Scheduler::resume(Task& task) {
  running_ = &task;
  task.self = std::move(task.self).resume();
  running_ = nullptr;
}

Duration Scheduler::nextEvent() const {
  Duration next = actions_.empty() ? Duration::max() : actions_.begin()->first;
  for (const Task& task : tasks_) {
    if (task.owner->isKilled()) continue;
    // Its wakeup may have been notified meanwhile.
    next = std::min(next, task.owner->frozenUntil_ > elapsed_ ? task.owner->frozenUntil_ : task.wakeAt);
  }
  return next;
}

void Scheduler::runFor(Duration duration) {
  constexpr int kMostStepsAtOnce = 10'000;
  const Duration end = elapsed_ + duration;
  for (int steps = 0; elapsed_ < end;) {
    if (!actions_.empty() && actions_.begin()->first <= elapsed_) {
      actions_.extract(actions_.begin()).mapped()();
    } else if (Task* task = pickTask()) {
      resume(*task);
      if (thrown_) std::rethrow_exception(thrown_);
      if (++steps > kMostStepsAtOnce) throw std::runtime_error("a loop spins without waiting");
    } else {
      elapsed_ = std::min(nextEvent(), end);
      steps = 0;
    }
  }
}

void Process::repeat(Step step, Wakeup* wakeup) {
  Scheduler::Task& task = scheduler_.tasks_.emplace_back(Scheduler::Task{this});
  const auto run = [this, &task, step = std::move(step), wakeup](context::fiber&& caller) {
    task.scheduler = std::move(caller);
    try {
      while (!isKilled()) {
        const Duration pause = step(stop_.get_token());
        wait(pause, pause > 0ms ? wakeup : nullptr);
      }
    } catch (const std::exception&) {
      scheduler_.thrown_ = std::current_exception();
    }
    return std::move(task.scheduler);
  };
  task.self = context::fiber(std::allocator_arg, ReusedStacks(), run);
}

void Process::wait(Duration timeout, Wakeup* wakeup) {
  if (isKilled()) return;
  Scheduler::Task& task = *scheduler_.running_;
  task.wakeAt = scheduler_.elapsed() + timeout;
  task.wakeup = wakeup;
  task.scheduler = std::move(task.scheduler).resume();
}

void Process::freeze(Duration duration, bool isSuspended) {
  if (frozenUntil_ > scheduler_.elapsed()) return;
  frozenUntil_ = scheduler_.elapsed() + duration;
  if (!isSuspended) return;
  unnoticed_ += duration;
  for (Scheduler::Task& task : scheduler_.tasks_) task.wakeAt += task.owner == this ? duration : 0ms;
}

void Process::reap() {
  kill();
  for (Scheduler::Task& task : scheduler_.tasks_) {
    if (task.owner == this && task.self) scheduler_.resume(task);
  }
  scheduler_.tasks_.remove_if([this](const Scheduler::Task& task) { return task.owner == this; });
}

}  // namespace gpumuster::simulation
