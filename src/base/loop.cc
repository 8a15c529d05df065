#include "base/loop.h"

#include <utility>

namespace gpumuster {

void Wakeup::notify() {
  const std::scoped_lock lock(mutex_);
  notified_ = true;
  condition_.notify_one();
}

void Wakeup::wait(Duration timeout, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  condition_.wait_for(lock, stop, timeout, [&] { return notified_; });
  notified_ = false;
}

bool Wakeup::poll() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(notified_, false);
}

void sleepFor(Duration duration, const std::stop_token& stop) { Wakeup().wait(duration, stop); }

Loops::~Loops() {
  for (auto& thread : threads_) thread.request_stop();
}

void Loops::repeat(Step step, Wakeup* wakeup) {
  threads_.emplace_back([step = std::move(step), wakeup](const std::stop_token& stop) {
    Wakeup never;
    while (!stop.stop_requested()) {
      const Duration wait = step(stop);
      if (wait > 0ms) (wakeup != nullptr ? *wakeup : never).wait(wait, stop);
    }
  });
}

}  // namespace gpumuster
