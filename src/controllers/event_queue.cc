#include "controllers/event_queue.h"

namespace gpumuster::controllers {

void EventQueue::add(kube::Event event) {
  const std::scoped_lock lock(mutex_);
  if (unsent_.size() < maxUnsent_) unsent_.push_back(std::move(event));
  added_.notify();
}

void EventQueue::clear() {
  const std::scoped_lock lock(mutex_);
  unsent_.clear();
}

void EventQueue::start(Loops& loops, kube::Api& api, const Clock& clock) {
  loops.start([this, &api, &clock](const std::stop_token& stop) { return sendOne(api, clock, stop); }, &added_);
}

Duration EventQueue::sendOne(kube::Api& api, const Clock& clock, const std::stop_token& stop) {
  if (clock.now() < nextAt_) return nextAt_ - clock.now();
  std::unique_lock lock(mutex_);
  if (unsent_.empty()) return kUntilWoken;
  const kube::Event event = std::move(unsent_.front());
  unsent_.pop_front();
  lock.unlock();
  const auto reply = api.call(kube::createEvent(event, api.serverTime(clock)), stop);
  if (reply || reply.error().kind == ErrorKind::Conflict) {
    failures_.clear("event");
  } else if (!stop.stop_requested()) {
    failures_.raise("event", "cannot create an Event: " + reply.error().message);
  }
  nextAt_ = clock.now() + 100ms;
  return 0ms;
}

}  // namespace gpumuster::controllers
