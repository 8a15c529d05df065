#pragma once

#include <atomic>
#include <functional>

#include "cmd/node/publisher.h"
#include "node/actuator.h"

namespace gpumuster::cmd {

/// Resets a card or reboots the machine, when the controller asks for that on the Node, which no daemon and no tenant
/// can write. It acts only in the boot that the request names, while the request is new, the Node is cordoned and a
/// fresh reading still shows the failure.
///
/// step() runs on one thread; holdsDriver() may be called from any.
class RepairAgent {
 public:
  struct Parts {
    kube::Api& api;
    const Clock& clock;
    node::Actuator& actuator;
    Publisher& publisher;
    node::HealthWatcher& health;
    /// Has the machine read again now, with NVML unless holdsDriver().
    std::function<void()> rescan;
  };

  RepairAgent(Parts parts, RepairLevel level);

  /// Call it again whenever the Node or the report may have changed.
  Duration step(const std::stop_token& stop);
  /// Whether NVML is to be left alone, for a reset.
  [[nodiscard]] bool holdsDriver() const { return holdsDriver_; }

 private:
  /// Of the request in hand.
  struct Work {
    WallTime request;
    /// Set once a reset has been tried.
    std::optional<Instant> givesUpAt;
    Instant triesAt;
    std::vector<CardId> reset;
    /// When the last card was reset, by this machine's clock.
    std::optional<WallTime> doneAt;
  };

  /// Null unless the Node has one for this boot that has not been answered.
  [[nodiscard]] std::optional<RepairAttempt> openRequest(const Shared<Node>& node, const RepairSection& said) const;
  [[nodiscard]] std::string whyDeclined(const RepairAttempt& request, const Publisher::Knowledge& known) const;
  Duration act(const RepairAttempt& request, const Publisher::Knowledge& known, const std::stop_token& stop);
  Duration resetCards(const RepairAttempt& request, const std::stop_token& stop);
  Duration answer(std::string_view outcome, const std::string& message);
  void holdDriver(bool holds);

  const Parts parts_;
  const RepairLevel level_;
  const std::string bootId_;
  std::atomic<bool> holdsDriver_ = false;
  Work work_;
  Instant rescansAt_;
};

}  // namespace gpumuster::cmd
